; The test that a launch's buffers do not overlap. It is a loop, so that a kernel's code does not grow with the number
; of pairs, and it compares one buffer with a group of 32 others at once.

; A buffer, the first of a group, and a bit for each of the group that must be clear of it.
%check = type {i32, i32, i32}

declare i32 @memcmp(ptr, ptr, i64)

; The ends of the buffers follow their starts. Most launches have the same ones as the last that passed, which are kept
; in `passed` under the GIL.
define i32 @lw.overlaps(ptr %starts, i64 %buffers, ptr %passed, ptr %tests, i64 %count) {
entry:
  %ends = getelementptr i64, ptr %starts, i64 %buffers
  %bytes = mul i64 %buffers, 16
  %difference = call i32 @memcmp(ptr %starts, ptr %passed, i64 %bytes)
  %is_same = icmp eq i32 %difference, 0
  br i1 %is_same, label %apart, label %compare
compare:
  %number = phi i64 [0, %entry], [%following, %next]
  %test = getelementptr %check, ptr %tests, i64 %number
  %buffer = load i32, ptr %test
  %group_field = getelementptr %check, ptr %test, i32 0, i32 1
  %group = load i32, ptr %group_field
  %wanted_field = getelementptr %check, ptr %test, i32 0, i32 2
  %wanted = load i32, ptr %wanted_field
  %start_field = getelementptr i64, ptr %starts, i32 %buffer
  %end_field = getelementptr i64, ptr %ends, i32 %buffer
  %start = load <1 x i64>, ptr %start_field, align 8
  %end = load <1 x i64>, ptr %end_field, align 8
  %own_start = shufflevector <1 x i64> %start, <1 x i64> poison, <32 x i32> zeroinitializer
  %own_end = shufflevector <1 x i64> %end, <1 x i64> poison, <32 x i32> zeroinitializer
  %starts_field = getelementptr i64, ptr %starts, i32 %group
  %ends_field = getelementptr i64, ptr %ends, i32 %group
  %other_starts = load <32 x i64>, ptr %starts_field, align 8
  %other_ends = load <32 x i64>, ptr %ends_field, align 8
  %starts_before = icmp slt <32 x i64> %own_start, %other_ends
  %ends_after = icmp sgt <32 x i64> %own_end, %other_starts
  %meets = and <32 x i1> %starts_before, %ends_after
  %met = bitcast <32 x i1> %meets to i32
  %clashes = and i32 %met, %wanted
  %overlaps = icmp ne i32 %clashes, 0
  br i1 %overlaps, label %together, label %next
next:
  %following = add i64 %number, 1
  %is_last = icmp eq i64 %following, %count
  br i1 %is_last, label %remember, label %compare
remember:
  call void @llvm.memcpy(ptr %passed, ptr %starts, i64 %bytes, i1 false)
  br label %apart
apart:
  ret i32 0
together:
  ret i32 1
}
