; What the support code and the kernels both need.

; The launch table, the Python function that takes reports, the saved thread state or null, the time of the last look for
; signals, and the type, value and traceback of the first exception.
%launch = type {ptr, ptr, ptr, i64, ptr, ptr, ptr}
; The target, its size, a word of identities, the memory of the copies or null, the distance between two copies, the
; number of threads, and whether each thread has its memory to itself.
%copies = type {ptr, i64, i64, ptr, i64, i64, i1}

declare ptr @malloc(i64)
declare void @free(ptr)
