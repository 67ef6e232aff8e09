// java Tasks.java MODE [IDLE_TASKS]: see README.md. Before Java 21, or with -Dplatform=true, the threads are platform ones.
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Tasks {
    static final ReentrantLock lock = new ReentrantLock(true);

    static void nap() {
        LockSupport.parkNanos(3_600_000_000_000L);
    }

    static void sleep(int ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void hold() {
        lock.lock();
        sleep(3_600_000);
    }

    static void reserve() {
        lock.lock();
    }

    static void throttle() {
        new Semaphore(0).acquireUninterruptibly();
    }

    // It runs often enough first to be compiled, and has frames of both kinds.
    static void descend(int depth, boolean parks) {
        if (depth > 0) descend(depth - 1, parks);
        else if (parks) nap();
    }

    static void through_compiled_code() {
        for (int i = 0; i < 50_000; i++) descend(3, false);
        descend(3, true);
    }

    static void inner_a() {
        sleep(2);
    }

    static void inner_b() {
        sleep(2);
    }

    static void outer_a() {
        inner_a();
    }

    static void outer_b() {
        inner_b();
    }

    static volatile Object garbage;

    static void worker() {
        while (true) {
            outer_a();
            garbage = new byte[4096];
            outer_b();
        }
    }

    static void write_through() {
        sleep(10);
    }

    static void update_cart() {
        lock.lock();
        try {
            write_through();
        } finally {
            lock.unlock();
        }
    }

    static ExecutorService executor() throws Exception {
        if (Runtime.version().feature() < 21 || Boolean.getBoolean("platform")) return Executors.newCachedThreadPool();
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    public static void main(String[] arguments) throws Exception {
        var executor = executor();
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 128);

        server.setExecutor(executor);
        server.createContext("/", exchange -> {
            update_cart();
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.start();
        for (int i = 0; arguments.length > 1 && i < Integer.parseInt(arguments[1]); i++) executor.execute(Tasks::nap);
        for (int i = 0; arguments[0].equals("churn") && i < 50; i++) executor.execute(Tasks::worker);
        if (arguments[0].equals("parked")) {
            for (Runnable task : new Runnable[] {Tasks::hold, Tasks::reserve, Tasks::throttle, Tasks::through_compiled_code}) {
                executor.execute(task);
                sleep(100);
            }
            sleep(300);
        }
        System.out.println("ready " + server.getAddress().getPort());
    }
}
