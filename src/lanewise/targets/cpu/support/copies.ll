; Private copies, which let threads accumulate into one tensor without atomics.

; Decides whether copies pay, and returns the number of threads to run on. Worker 0 needs no copy, because the others
; then leave the target to it. A loop that cannot fall back on atomics gets only as many threads as there are copies for.
define i64 @lw.open_copies(ptr %copies, ptr %target, i64 %bytes, i64 %fill, i64 %updates, i64 %threads, i1 %has_atomics) {
entry:
  %rounded = add i64 %bytes, 255
  %distance = and i64 %rounded, -128
  %worth = mul i64 %updates, $bytes_per_update
  %budget = call i64 @llvm.umin(i64 %worth, i64 $max_copy_bytes)
  %affordable = udiv i64 %budget, %distance
  %others = sub i64 %threads, 1
  %count = call i64 @llvm.smin(i64 %affordable, i64 %others)
  %is_short = icmp slt i64 %count, %others
  %shares = and i1 %is_short, %has_atomics
  %is_none = icmp sle i64 %count, 0
  %goes_without = or i1 %shares, %is_none
  br i1 %goes_without, label %without, label %allocate
allocate:
  %total = mul i64 %distance, %count
  %memory = call ptr @malloc(i64 %total)
  %with_launcher = add i64 %count, 1
  %has = icmp ne ptr %memory, null
  br i1 %has, label %mark, label %without
mark:
  %offset = phi i64 [0, %allocate], [%following, %mark]
  %used = getelementptr i8, ptr %memory, i64 %offset
  store i1 false, ptr %used
  %following = add i64 %offset, %distance
  %has_more = icmp ult i64 %following, %total
  br i1 %has_more, label %mark, label %done
without:
  %allowed = select i1 %has_atomics, i64 %threads, i64 1
  %is_alone = icmp sle i64 %allowed, 1
  br label %done
done:
  %block = phi ptr [null, %without], [%memory, %mark]
  %running = phi i64 [%allowed, %without], [%with_launcher, %mark]
  %is_exclusive = phi i1 [%is_alone, %without], [true, %mark]
  %0 = insertvalue %copies poison, ptr %target, 0
  %1 = insertvalue %copies %0, i64 %bytes, 1
  %2 = insertvalue %copies %1, i64 %fill, 2
  %3 = insertvalue %copies %2, ptr %block, 3
  %4 = insertvalue %copies %3, i64 %distance, 4
  %5 = insertvalue %copies %4, i64 %running, 5
  %6 = insertvalue %copies %5, i1 %is_exclusive, 6
  store %copies %6, ptr %copies
  ret i64 %running
}

; The memory that a worker accumulates into. It fills its own copy, on first use.
define ptr @lw.own_copy(ptr %copies, i64 %worker) {
entry:
  %state = load %copies, ptr %copies
  %target = extractvalue %copies %state, 0
  %memory = extractvalue %copies %state, 3
  %has_copies = icmp ne ptr %memory, null
  %is_other = icmp ne i64 %worker, 0
  %has_one = and i1 %has_copies, %is_other
  br i1 %has_one, label %find, label %direct
direct:
  ret ptr %target
find:
  %distance = extractvalue %copies %state, 4
  %position = sub i64 %worker, 1
  %offset = mul i64 %position, %distance
  %used = getelementptr i8, ptr %memory, i64 %offset
  %copy = getelementptr i8, ptr %used, i64 $header
  %is_used = load i1, ptr %used
  br i1 %is_used, label %done, label %first
first:
  store i1 true, ptr %used
  %bytes = extractvalue %copies %state, 1
  %word = extractvalue %copies %state, 2
  %single = insertelement <8 x i64> poison, i64 %word, i32 0
  %line = shufflevector <8 x i64> %single, <8 x i64> poison, <8 x i32> zeroinitializer
  br label %fill
fill:
  %filled = phi i64 [0, %first], [%following, %fill]
  %place = getelementptr i8, ptr %copy, i64 %filled
  store <8 x i64> %line, ptr %place, align 8
  %following = add i64 %filled, 64
  %has_more = icmp slt i64 %following, %bytes
  br i1 %has_more, label %fill, label %done
done:
  ret ptr %copy
}
