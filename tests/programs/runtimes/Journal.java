import java.io.File;
import java.io.FileOutputStream;
import java.util.concurrent.Executors;

/** Journal SECONDS: a slow synchronous write among idle threads. */
public class Journal {
	static void writeJournal(FileOutputStream file) throws Exception {
		file.write(new byte[65536]);
		file.getFD().sync();
	}

	static void handleOrder(FileOutputStream file) throws Exception {
		writeJournal(file);
	}

	public static void main(String[] arguments) throws Exception {
		var pool = Executors.newFixedThreadPool(8);
		for (int i = 0; i < 8; i++)
			pool.submit(() -> {});
		var name = File.createTempFile("offcpu-test", "", new File("/var/tmp"));
		var file = new FileOutputStream(name);
		name.delete();
		System.out.println("ready");
		for (long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000L; System.nanoTime() < end;) {
			handleOrder(file);
			Thread.sleep(2);
		}
		pool.shutdown();
	}
}
