import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.Semaphore;

/** Like ping_pong.c: plays for the milliseconds on each line of input, and prints ns per switch. */
public class PingPong {
	static final int DEPTH = 20;
	static final Semaphore there = new Semaphore(0), back = new Semaphore(0);

	static void echo() {
		for (;;) {
			there.acquireUninterruptibly();
			back.release();
		}
	}

	static void play(String milliseconds) {
		long began = System.nanoTime(), length = Long.parseLong(milliseconds) * 1000000, switches = 0;
		for (; System.nanoTime() - began < length; switches += 2) {
			there.release();
			back.acquireUninterruptibly();
		}
		System.out.println((System.nanoTime() - began) / switches);
	}

	static void descend(int depth, Runnable work) {
		if (depth > 0)
			descend(depth - 1, work);
		else
			work.run();
	}

	public static void main(String[] arguments) {
		new Thread(() -> descend(DEPTH, PingPong::echo)).start();
		System.out.println("ready");
		descend(DEPTH, () -> new BufferedReader(new InputStreamReader(System.in)).lines().forEach(PingPong::play));
	}
}
