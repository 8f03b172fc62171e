; The thread pool. One launch at a time uses it, and any other runs on its own thread.

declare i64 @PyThread_start_new_thread(ptr, ptr)
declare ptr @PyThread_allocate_lock()
declare i32 @PyThread_acquire_lock_timed(ptr, i64, i32)
declare void @PyThread_release_lock(ptr)

@lw.thread_limit = external global i64
@lw.pool = global [$pool_bytes x i8] zeroinitializer, align 128
; The gate counts the workers in the job in its low 16 bits, then has a bit that lets more in, then numbers the jobs.
; So the launching thread never waits for a worker to wake: it does that worker's chunks itself.
@gate = private alias i64, ptr @lw.pool
@task = private alias ptr, ptr getelementptr (i8, ptr @lw.pool, i64 8)
@context = private alias ptr, ptr getelementptr (i8, ptr @lw.pool, i64 16)
@threads = private alias i64, ptr getelementptr (i8, ptr @lw.pool, i64 24)
@failed = private alias i32, ptr getelementptr (i8, ptr @lw.pool, i64 32)
@backwards = private alias i1, ptr getelementptr (i8, ptr @lw.pool, i64 36)
@busy = private alias i32, ptr getelementptr (i8, ptr @lw.pool, i64 128)
@started = private alias i64, ptr getelementptr (i8, ptr @lw.pool, i64 136)
@cell_lock = private alias i32, ptr getelementptr (i8, ptr @lw.pool, i64 192)
@workers = private alias i8, ptr getelementptr (i8, ptr @lw.pool, i64 256)
; The next chunk of a worker's share, the end of that share, the lock that it sleeps on, whether it does, and the sum
; of the share's first and last chunks. Worker 0 is the launching thread.
%worker = type {i64, i64, ptr, i32, i64, [88 x i8]}

define i64 @lw.threads(i64 %chunks, i64 %most) {
  %limit = load i64, ptr @lw.thread_limit
  %allowed = call i64 @llvm.smin(i64 %limit, i64 %most)
  %threads = call i64 @llvm.smin(i64 %allowed, i64 %chunks)
  ret i64 %threads
}

; Stands in for an atomic instruction where a cell is not aligned, which some processors refuse.
define void @lw.lock_cells() {
entry:
  br label %try
try:
  %was_held = atomicrmw xchg ptr @cell_lock, i32 1 acquire
  %is_ours = icmp eq i32 %was_held, 0
  br i1 %is_ours, label %done, label %wait
wait:
  $pause
  br label %try
done:
  ret void
}

define void @lw.unlock_cells() {
  store atomic i32 0, ptr @cell_lock release, align 4
  ret void
}

; Calls `task(context, chunk, worker)` for each chunk, until one returns 1.
define i32 @lw.run(ptr %launch, ptr %task, ptr %context, i64 %chunks, i64 %threads) {
entry:
  %is_long = icmp sgt i64 %chunks, 1
  br i1 %is_long, label %long, label %alone
long:
  call void @lw.let_go(ptr %launch)
  %is_small = icmp sle i64 %threads, 1
  br i1 %is_small, label %alone, label %claim
claim:
  %was_busy = atomicrmw xchg ptr @busy, i32 1 acquire
  %is_ours = icmp eq i32 %was_busy, 0
  br i1 %is_ours, label %together, label %alone
together:
  %shared = call i32 @share(ptr %launch, ptr %task, ptr %context, i64 %chunks, i64 %threads)
  store atomic i32 0, ptr @busy release, align 4
  ret i32 %shared
alone:
  %has_work = icmp sgt i64 %chunks, 0
  br i1 %has_work, label %work, label %done
work:
  %chunk = phi i64 [0, %alone], [%next, %look]
  %status = call i32 %task(ptr %context, i64 %chunk, i64 0)
  %next = add i64 %chunk, 1
  %is_fine = icmp eq i32 %status, 0
  %has_more = icmp slt i64 %next, %chunks
  %goes_on = and i1 %is_fine, %has_more
  br i1 %goes_on, label %look, label %done
look:
  %signal = call i32 @poll(ptr %launch)
  %is_quiet = icmp eq i32 %signal, 0
  br i1 %is_quiet, label %work, label %done
done:
  %result = phi i32 [0, %alone], [%status, %work], [1, %look]
  ret i32 %result
}

define internal i32 @share(ptr %launch, ptr %task, ptr %context, i64 %chunks, i64 %threads) noinline {
entry:
  store ptr %task, ptr @task
  store ptr %context, ptr @context
  store i64 %threads, ptr @threads
  store i32 0, ptr @failed
  ; Jobs take their chunks in alternate directions, so each starts on the data that the last one left in the cache.
  %went_backwards = load i1, ptr @backwards
  %backwards = xor i1 %went_backwards, true
  store i1 %backwards, ptr @backwards
  br label %deal
deal:  ; A worker starts on the same share at each launch, whose data may still be in its cache.
  %number = phi i64 [0, %entry], [%following, %dealt]
  %first = phi i64 [0, %entry], [%last, %dealt]
  %following = add i64 %number, 1
  %scaled = mul i64 %chunks, %following
  %last = udiv i64 %scaled, %threads
  %next = getelementptr %worker, ptr @workers, i64 %number, i32 0
  %end = getelementptr %worker, ptr @workers, i64 %number, i32 1
  store i64 %first, ptr %next
  store i64 %last, ptr %end
  %sum = add i64 %first, %last
  %mirror = sub i64 %sum, 1
  %ends = getelementptr %worker, ptr @workers, i64 %number, i32 4
  store i64 %mirror, ptr %ends
  %started = load i64, ptr @started
  %is_new = icmp eq i64 %number, %started
  br i1 %is_new, label %hire, label %dealt
hire:
  store i64 %following, ptr @started
  %lock = call ptr @PyThread_allocate_lock()
  call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 0, i32 0)
  %bed = getelementptr %worker, ptr @workers, i64 %number, i32 2
  store ptr %lock, ptr %bed
  %is_launcher = icmp eq i64 %number, 0
  br i1 %is_launcher, label %dealt, label %spawn
spawn:
  %argument = inttoptr i64 %number to ptr
  call i64 @PyThread_start_new_thread(ptr @serve, ptr %argument)
  br label %dealt
dealt:
  %has_more = icmp ult i64 %following, %threads
  br i1 %has_more, label %deal, label %open
open:
  atomicrmw add ptr @gate, i64 u0x30000 seq_cst
  call void @work(i64 0, ptr %launch)
  atomicrmw sub ptr @gate, i64 u0x10000 seq_cst
  %since = call i64 @llvm.readcyclecounter()
  br label %wait
wait:
  %gate = load atomic i64, ptr @gate acquire, align 8
  %inside = trunc i64 %gate to i16
  %is_empty = icmp eq i16 %inside, 0
  br i1 %is_empty, label %done, label %spin
spin:
  %is_brief = call i1 @spin(i64 %since)
  br i1 %is_brief, label %wait, label %nap
nap:  ; The last worker may need this core.
  %own_bed = getelementptr %worker, ptr @workers, i64 0, i32 2
  %own_lock = load ptr, ptr %own_bed
  call i32 @PyThread_acquire_lock_timed(ptr %own_lock, i64 20, i32 0)
  %signal = call i32 @poll(ptr %launch)
  atomicrmw or ptr @failed, i32 %signal monotonic
  br label %wait
done:
  %status = load i32, ptr @failed
  ret i32 %status
}

; Whether it is still worth spinning.
define internal i1 @spin(i64 %since) {
  $pause
  %now = call i64 @llvm.readcyclecounter()
  %elapsed = sub i64 %now, %since
  %is_brief = icmp ult i64 %elapsed, $spin_ticks
  ret i1 %is_brief
}

define internal void @wake(i64 %number, i64 %threads) noinline {
  %is_wanted = icmp ult i64 %number, %threads
  br i1 %is_wanted, label %look, label %done
look:
  %flag = getelementptr %worker, ptr @workers, i64 %number, i32 3
  %seen = load atomic i32, ptr %flag seq_cst, align 4
  %may_sleep = icmp ne i32 %seen, 0
  br i1 %may_sleep, label %claim, label %done
claim:
  %was = atomicrmw xchg ptr %flag, i32 0 seq_cst
  %sleeps = icmp ne i32 %was, 0
  br i1 %sleeps, label %release, label %done
release:
  %bed = getelementptr %worker, ptr @workers, i64 %number, i32 2
  %lock = load ptr, ptr %bed
  call void @PyThread_release_lock(ptr %lock)
  br label %done
done:
  ret void
}

; Wakes two more workers, as in a binary tree. Then does this worker's share, and what is left of the others'.
define internal void @work(i64 %number, ptr %launch) noinline {
entry:
  %task = load ptr, ptr @task
  %context = load ptr, ptr @context
  %threads = load i64, ptr @threads
  %backwards = load i1, ptr @backwards
  %twice = shl i64 %number, 1
  %left = add i64 %twice, 1
  %right = add i64 %twice, 2
  call void @wake(i64 %left, i64 %threads)
  call void @wake(i64 %right, i64 %threads)
  %is_wanted = icmp ult i64 %number, %threads
  %is_launcher = icmp eq i64 %number, 0
  br i1 %is_wanted, label %visit, label %done
visit:
  %owner = phi i64 [%number, %entry], [%neighbour, %move]
  %next = getelementptr %worker, ptr @workers, i64 %owner, i32 0
  %field = getelementptr %worker, ptr @workers, i64 %owner, i32 1
  %end = load i64, ptr %field
  %ends = getelementptr %worker, ptr @workers, i64 %owner, i32 4
  %mirror = load i64, ptr %ends
  br label %look
look:
  %failed = load atomic i32, ptr @failed monotonic, align 4
  %seen = load atomic i64, ptr %next monotonic, align 8
  %is_fine = icmp eq i32 %failed, 0
  %may_have = icmp slt i64 %seen, %end
  %tries = and i1 %is_fine, %may_have
  br i1 %tries, label %claim, label %move
claim:
  %chunk = atomicrmw add ptr %next, i64 1 monotonic
  %has = icmp slt i64 %chunk, %end
  br i1 %has, label %run, label %move
run:
  %mirrored = sub i64 %mirror, %chunk
  %chosen = select i1 %backwards, i64 %mirrored, i64 %chunk
  %status = call i32 %task(ptr %context, i64 %chosen, i64 %number)
  %went_well = icmp eq i32 %status, 0
  br i1 %went_well, label %ran, label %stop
ran:
  br i1 %is_launcher, label %signals, label %look
signals:
  %signal = call i32 @poll(ptr %launch)
  %is_quiet = icmp eq i32 %signal, 0
  br i1 %is_quiet, label %look, label %stop
move:
  %after = add i64 %owner, 1
  %wraps = icmp eq i64 %after, %threads
  %neighbour = select i1 %wraps, i64 0, i64 %after
  %is_back = icmp eq i64 %neighbour, %number
  br i1 %is_back, label %done, label %visit
stop:
  store atomic i32 1, ptr @failed monotonic, align 4
  br label %done
done:
  ret void
}

; The life of a worker.
define internal void @serve(ptr %argument) {
entry:
  %number = ptrtoint ptr %argument to i64
  %flag = getelementptr %worker, ptr @workers, i64 %number, i32 3
  %bed = getelementptr %worker, ptr @workers, i64 %number, i32 2
  br label %idle
idle:
  %served = phi i64 [0, %entry], [%job, %join], [%served, %sleep]
  %since = call i64 @llvm.readcyclecounter()
  br label %look
look:
  %gate = load atomic i64, ptr @gate acquire, align 8
  %job = lshr i64 %gate, 16
  %is_open = trunc i64 %job to i1
  %is_new = icmp ne i64 %job, %served
  %is_ready = and i1 %is_open, %is_new
  br i1 %is_ready, label %enter, label %spin
enter:
  %entered = add i64 %gate, 1
  %outcome = cmpxchg ptr @gate, i64 %gate, i64 %entered acquire monotonic
  %is_in = extractvalue {i64, i1} %outcome, 1
  br i1 %is_in, label %join, label %look
join:
  call void @work(i64 %number, ptr null)
  atomicrmw sub ptr @gate, i64 1 release
  br label %idle
spin:
  %is_brief = call i1 @spin(i64 %since)
  br i1 %is_brief, label %look, label %retire
retire:
  store atomic i32 1, ptr %flag seq_cst, align 4
  %latest = load atomic i64, ptr @gate seq_cst, align 8
  %latest_job = lshr i64 %latest, 16
  %missed = icmp ne i64 %latest_job, %job
  br i1 %missed, label %rouse, label %sleep
rouse:
  call void @wake(i64 %number, i64 -1)
  br label %sleep
sleep:
  %lock = load ptr, ptr %bed
  call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 -1, i32 0)
  br label %idle
}
