; Functions that Python calls as it does its own, at a fraction of the cost of ctypes. They use only CPython's stable
; ABI and the documented fields of a NumPy array, and they rely on the GIL.

declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyTuple_Pack(i64, ...)
declare ptr @PyDict_GetItemWithError(ptr, ptr)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyBytes_AsString(ptr)
declare i64 @PyBytes_Size(ptr)
declare ptr @PyByteArray_AsString(ptr)
declare ptr @PyLong_AsVoidPtr(ptr)
declare ptr @PyBool_FromLong(i64)
declare ptr @PyErr_Occurred()
declare ptr @PyObject_CallFunctionObjArgs(ptr, ...)
declare void @Py_IncRef(ptr)

; PyMethodDef: a name, a function, how it is called (128 is METH_FASTCALL and 8 is METH_O), and no docstring.
%method = type {ptr, ptr, i32, ptr}
@launch_name = private constant [7 x i8] c"launch\00"
@lw.enter = global %method {ptr @launch_name, ptr @enter, i32 128, ptr null}
@lw.recall = global %method {ptr @launch_name, ptr @recall, i32 8, ptr null}

; The header, which ends with the object's class. Then data, nd, dimensions, strides, base, descr and flags.
%array = type {[$words_before_class x i64], ptr, ptr, i32, ptr, ptr, ptr, ptr, i32}
@lw.ndarray = external global i8

; `enter(table, results)` calls the entry point whose address is `self[0]`, and tells whether it declined.
define internal ptr @enter(ptr %self, ptr %arguments, i64 %count) {
  %address = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %entry = call ptr @PyLong_AsVoidPtr(ptr %address)
  %first = load ptr, ptr %arguments
  %following = getelementptr ptr, ptr %arguments, i64 1
  %second = load ptr, ptr %following
  %table = call ptr @PyBytes_AsString(ptr %first)
  %results = call ptr @PyByteArray_AsString(ptr %second)
  %status = call i32 %entry(ptr %table, ptr %results)
  %error = call ptr @PyErr_Occurred()
  %raised = icmp ne ptr %error, null
  br i1 %raised, label %failed, label %done
done:
  %declined = zext i32 %status to i64
  %answer = call ptr @PyBool_FromLong(i64 %declined)
  ret ptr %answer
failed:
  ret ptr null
}

; `recall(value)`, where `self` is `(answers, learn)`, gives the type of a tensor and its launch words. A plain NumPy
; array is looked up by its layout. All else is left to `learn(value, layout)`, or to `learn(value)` if it has none.
define internal ptr @recall(ptr %self, ptr %value) {
entry:
  %class_field = getelementptr %array, ptr %value, i32 0, i32 1
  %class = load ptr, ptr %class_field
  %is_array = icmp eq ptr %class, @lw.ndarray
  br i1 %is_array, label %describe, label %ask
describe:
  %layout = call ptr @layout_of(ptr %value)
  %has_layout = icmp ne ptr %layout, null
  br i1 %has_layout, label %look, label %failed
look:
  %answers = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %known = call ptr @PyDict_GetItemWithError(ptr %answers, ptr %layout)
  %is_known = icmp ne ptr %known, null
  br i1 %is_known, label %found, label %ask
found:
  %data_field = getelementptr %array, ptr %value, i32 0, i32 2
  %data = load ptr, ptr %data_field
  %recalled = call ptr @at_address(ptr %known, ptr %data)
  call void @Py_DecRef(ptr %layout)
  ret ptr %recalled
ask:
  %key = phi ptr [null, %entry], [%layout, %look]
  %learn = call ptr @PyTuple_GetItem(ptr %self, i64 1)
  %learnt = call ptr (ptr, ...) @PyObject_CallFunctionObjArgs(ptr %learn, ptr %value, ptr %key, ptr null)
  call void @Py_DecRef(ptr %key)
  ret ptr %learnt
failed:
  ret ptr null
}

; New bytes that hold each extent of an array with its stride, then the address of its dtype, and its flags.
define internal ptr @layout_of(ptr %value) {
entry:
  %fields = load %array, ptr %value
  %nd = extractvalue %array %fields, 3
  %extents = extractvalue %array %fields, 4
  %strides = extractvalue %array %fields, 5
  %dtype = extractvalue %array %fields, 7
  %flags = extractvalue %array %fields, 8
  %axes = zext i32 %nd to i64
  %axis_bytes = mul i64 %axes, 16
  %size = add i64 %axis_bytes, 12
  %layout = call ptr @PyBytes_FromStringAndSize(ptr null, i64 %size)
  %has_layout = icmp ne ptr %layout, null
  br i1 %has_layout, label %fill, label %done
fill:
  %start = call ptr @PyBytes_AsString(ptr %layout)
  %tail = getelementptr i8, ptr %start, i64 %axis_bytes
  %end = getelementptr i8, ptr %tail, i64 8
  store ptr %dtype, ptr %tail
  store i32 %flags, ptr %end
  br label %next
next:
  %axis = phi i64 [0, %fill], [%following, %copy]
  %has_more = icmp ult i64 %axis, %axes
  br i1 %has_more, label %copy, label %done
copy:
  %extent_field = getelementptr i64, ptr %extents, i64 %axis
  %stride_field = getelementptr i64, ptr %strides, i64 %axis
  %extent = load i64, ptr %extent_field
  %stride = load i64, ptr %stride_field
  %extent_copy = getelementptr [2 x i64], ptr %start, i64 %axis, i64 0
  %stride_copy = getelementptr [2 x i64], ptr %start, i64 %axis, i64 1
  store i64 %extent, ptr %extent_copy
  store i64 %stride, ptr %stride_copy
  %following = add i64 %axis, 1
  br label %next
done:
  ret ptr %layout
}

; An answer like `known`, whose first launch word is `data`.
define internal ptr @at_address(ptr %known, ptr %data) {
  %words = call ptr @PyTuple_GetItem(ptr %known, i64 1)
  %start = call ptr @PyBytes_AsString(ptr %words)
  %address = load ptr, ptr %start
  %is_same = icmp eq ptr %address, %data
  br i1 %is_same, label %same, label %copy
same:
  call void @Py_IncRef(ptr %known)
  ret ptr %known
copy:
  %size = call i64 @PyBytes_Size(ptr %words)
  %copied = call ptr @PyBytes_FromStringAndSize(ptr %start, i64 %size)
  %has_copy = icmp ne ptr %copied, null
  br i1 %has_copy, label %move, label %failed
move:
  %first = call ptr @PyBytes_AsString(ptr %copied)
  store ptr %data, ptr %first
  %type = call ptr @PyTuple_GetItem(ptr %known, i64 0)
  %answer = call ptr (i64, ...) @PyTuple_Pack(i64 2, ptr %type, ptr %copied)
  call void @Py_DecRef(ptr %copied)
  ret ptr %answer
failed:
  ret ptr null
}
