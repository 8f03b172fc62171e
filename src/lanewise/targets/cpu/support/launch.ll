; The start and end of a launch, and its ways back into Python.

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare ptr @PyObject_Type(ptr)
declare i32 @PyObject_IsTrue(ptr)
declare i32 @PyErr_CheckSignals()
declare ptr @PyErr_NoMemory()
declare void @PyErr_SetObject(ptr, ptr)
declare void @PyErr_Clear()
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_Restore(ptr, ptr, ptr)
declare void @Py_DecRef(ptr)
@two_addresses = private constant [3 x i8] c"KK\00"

define void @lw.begin(ptr %launch, ptr %table, ptr %reporter) {
  %1 = insertvalue %launch zeroinitializer, ptr %table, 0
  %2 = insertvalue %launch %1, ptr %reporter, 1
  store %launch %2, ptr %launch
  ret void
}

; Lets go of the GIL before work that may be long. A short launch keeps it: a busy thread would be slow to give it back.
define void @lw.let_go(ptr %launch) {
  %field = getelementptr %launch, ptr %launch, i32 0, i32 2
  %saved = load ptr, ptr %field
  %holds = icmp eq ptr %saved, null
  br i1 %holds, label %release, label %done
release:
  %thread = call ptr @PyEval_SaveThread()
  store ptr %thread, ptr %field
  br label %done
done:
  ret void
}

; Leaves the launch's exception, if there is one, for `enter` to raise.
define void @lw.end(ptr %launch) {
  %state = load %launch, ptr %launch
  %thread = extractvalue %launch %state, 2
  %type = extractvalue %launch %state, 4
  %value = extractvalue %launch %state, 5
  %traceback = extractvalue %launch %state, 6
  %holds = icmp eq ptr %thread, null
  br i1 %holds, label %held, label %restore
restore:
  call void @PyEval_RestoreThread(ptr %thread)
  br label %held
held:
  %failed = icmp ne ptr %type, null
  br i1 %failed, label %raise, label %done
raise:
  call void @PyErr_Restore(ptr %type, ptr %value, ptr %traceback)
  br label %done
done:
  ret void
}

; Moves this thread's exception to the launch, unless an earlier one is there, and lets go of the GIL.
define internal i32 @fail(ptr %launch, i32 %gil) noinline {
  %type = getelementptr %launch, ptr %launch, i32 0, i32 4
  %value = getelementptr %launch, ptr %launch, i32 0, i32 5
  %traceback = getelementptr %launch, ptr %launch, i32 0, i32 6
  %earlier = load ptr, ptr %type
  %is_first = icmp eq ptr %earlier, null
  br i1 %is_first, label %keep, label %done
keep:
  call void @PyErr_Fetch(ptr %type, ptr %value, ptr %traceback)
  br label %done
done:
  call void @PyErr_Clear()
  call void @PyGILState_Release(i32 %gil)
  ret i32 1
}

; Calls `reporter(table, record)`, which returns an exception or None. The result is 1 if the launch must stop.
define i32 @lw.report(ptr %launch, ptr %record) {
  %gil = call i32 @PyGILState_Ensure()
  %table = load ptr, ptr %launch
  %field = getelementptr %launch, ptr %launch, i32 0, i32 1
  %reporter = load ptr, ptr %field
  %answer = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %reporter, ptr @two_addresses, ptr %table, ptr %record)
  %raised = icmp eq ptr %answer, null
  br i1 %raised, label %failed, label %answered
answered:
  %truth = call i32 @PyObject_IsTrue(ptr %answer)
  %is_error = icmp ne i32 %truth, 0
  br i1 %is_error, label %error, label %done
error:
  %type = call ptr @PyObject_Type(ptr %answer)
  call void @PyErr_SetObject(ptr %type, ptr %answer)
  call void @Py_DecRef(ptr %type)
  call void @Py_DecRef(ptr %answer)
  br label %failed
failed:
  %status = call i32 @fail(ptr %launch, i32 %gil)
  ret i32 %status
done:
  call void @Py_DecRef(ptr %answer)
  call void @PyGILState_Release(i32 %gil)
  ret i32 0
}

define ptr @lw.allocate(ptr %launch, i64 %bytes) {
  %memory = call ptr @malloc(i64 %bytes)
  %failed = icmp eq ptr %memory, null
  br i1 %failed, label %raise, label %done
raise:
  %gil = call i32 @PyGILState_Ensure()
  call ptr @PyErr_NoMemory()
  call i32 @fail(ptr %launch, i32 %gil)
  br label %done
done:
  ret ptr %memory
}

define i32 @lw.has_failed(ptr %launch) {
  %field = getelementptr %launch, ptr %launch, i32 0, i32 4
  %type = load atomic ptr, ptr %field monotonic, align 8
  %failed = icmp ne ptr %type, null
  %status = zext i1 %failed to i32
  ret i32 %status
}

; Runs Python's signal handlers now and then. The result is 1 if one has raised.
define internal i32 @poll(ptr %launch) noinline {
  %now = call i64 @llvm.readcyclecounter()
  %field = getelementptr %launch, ptr %launch, i32 0, i32 3
  %last = load i64, ptr %field
  %elapsed = sub i64 %now, %last
  %is_due = icmp ugt i64 %elapsed, $poll_ticks
  br i1 %is_due, label %due, label %done
due:
  store i64 %now, ptr %field
  %is_first = icmp eq i64 %last, 0
  br i1 %is_first, label %done, label %check
check:
  %gil = call i32 @PyGILState_Ensure()
  %outcome = call i32 @PyErr_CheckSignals()
  %raised = icmp ne i32 %outcome, 0
  br i1 %raised, label %failed, label %release
failed:
  %status = call i32 @fail(ptr %launch, i32 %gil)
  ret i32 %status
release:
  call void @PyGILState_Release(i32 %gil)
  br label %done
done:
  ret i32 0
}
