#include "core/rules/runtimes.h"

#include "core/profile/frame.h"

/* The modules at the top of Python's library that a wait passes through. Those in packages show a
 * folder. */
static const char python_modules[] =
	"threading.py) queue.py) selectors.py) socket.py) socketserver.py) ssl.py) subprocess.py) os.py) shutil.py) "
	"tempfile.py) pathlib.py) runpy.py) contextlib.py) functools.py) codecs.py) gzip.py) zipfile.py) tarfile.py) "
	"pickle.py) sched.py) smtplib.py) ftplib.py) imaplib.py) site.py) <frozen*";

static const char java_libraries[] =
	"java.* javax.* jdk.* sun.* com.sun.* io.netty.* kotlin.* kotlinx.* scala.* "
	"Interpreter StubRoutines* call_stub I2C/C2I* *Blob* *_stub *_blob Builtin:* BytecodeHandler:* Stub:*";

static const char runtime_code[] =
	/* Go */
	"runtime.* runtime/* syscall.* internal/* os.* os/* time.* sync.* sync/* io.* io/* bufio.* fmt.* log.* net.* "
	"net/* crypto/* encoding/* database/* golang.org/x/* x_cgo_* _cgo_* crosscall* *._Cfunc_* "
	/* Rust */
	"tokio::* <tokio::* mio::* <mio::* parking_lot* futures_* <futures_* <F* <T* <&* "
	/* CPython */
	"_Py* Py_* PyEval_* PyObject_* PyRun_* PyThread_* PyVectorcall_* python3* libpython* "
	/* Node */
	"uv_* v8::* node::* Builtins_* libnode.so* libuv.so* "
	/* HotSpot */
	"libjvm.so* libjava.so* libjli.so* libnio.so* Java_java_* Java_sun_* Java_jdk_* JVM_* JavaMain ThreadJavaMain "
	"thread_native_entry Thread::call_run JavaThread::* JavaCalls::* os::Platform* PlatformEvent::* PlatformMonitor::* "
	"Monitor::wait* Parker::* ObjectMonitor::* jni_* Unsafe_*";

static const char resting_places[] =
	"runtime.stopm runtime.stoplockedm runtime.sysmon runtime.templateThread runtime.netpoll runtime.findRunnable "
	"runtime.findrunnable os/signal.signal_recv "
	"WatcherThread::* VMThread::wait_for_operation CompileQueue::get ServiceThread::* NotificationThread::* "
	"MonitorDeflationThread::* ConcurrentGCThread::run WorkerThread::run GangWorker::* signal_thread_entry "
	"AttachListener::* attach_listener_thread_entry *ThreadPoolExecutor.getTask *ForkJoinPool.awaitWork "
	"java.lang.ref.Reference* jdk.internal.ref.CleanerImpl.run Threads::destroy_vm "
	"node::TaskQueue<v8::Task>::BlockingPop* *PlatformWorkerThread*";

bool is_interpreted_frame(struct slice name)
{
	return frame_suffix(name) == 'j' || (slice_ends(name, ".py)") && slice_find(name, " (")) ||
	       (slice_ends(name, ">)") && slice_find(name, " (<"));
}

bool is_interpreted_library(struct slice function)
{
	const char *open =
		slice_ends(function, ")") ? memrchr(function.at, '(', function.length) : NULL;
	struct slice file = open ? slice_between(open + 1, slice_end(function)) : slice_of("");

	return slice_matches(function, java_libraries) || slice_matches(file, python_modules) ||
	       slice_matches(file, "node:* node_modules/*") ||
	       (slice_ends(file, ".py)") && slice_find(file, "/"));
}

bool is_runtime_code(struct slice function)
{
	return slice_matches(function, runtime_code);
}

bool is_runtime_resting_place(struct slice function)
{
	return slice_matches(function, resting_places);
}

enum reason runtime_wait_reason(struct slice function)
{
	if (slice_matches(function, "take_gil"))
		return REASON_GIL;
	if (slice_matches(
		    function,
		    "ObjectMonitor::enter* ObjectMonitor::EnterI *ReentrantLock.lock *ReadLock.lock *WriteLock.lock"))
		return REASON_LOCK;
	if (slice_matches(function, "JVM_Sleep* java.lang.Thread.sleep*"))
		return REASON_SLEEP;
	return slice_matches(function, "java.lang.Thread.join") ? REASON_CHILD : REASON_OTHER;
}
