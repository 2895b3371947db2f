package differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Arguments: sinter's binary, the first seed, the number of seeds and the number of workers. */
public final class Main {
  private static final int PROGRESS_EVERY = 100;

  private Main() {}

  public static void main(String[] arguments) throws Exception {
    Sinter sinter = new Sinter(Path.of(arguments[0]).toAbsolutePath());
    long first = Long.parseLong(arguments[1]);
    int count = Integer.parseInt(arguments[2]);
    ExecutorService workers =
        Executors.newFixedThreadPool(Integer.parseInt(arguments[3]), Main::daemon);

    Path scratch = scratch();
    Totals totals = new Totals();
    List<Future<String>> reports = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Seed seed = new Seed(first + i, sinter, scratch);
      reports.add(workers.submit(() -> seed.test(totals)));
    }

    List<Long> failed = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      String report = reports.get(i).get();
      if (report != null) {
        System.out.println(report);
        failed.add(first + i);
      }
      if ((i + 1) % PROGRESS_EVERY == 0) {
        System.out.printf("%d of %d seeds run, %d failed%n", i + 1, count, failed.size());
      }
    }

    totals.add("seeds passed", count - failed.size());
    totals.print();
    if (failed.isEmpty()) {
      Lake.remove(scratch);
    } else {
      System.out.println("failed seeds: " + failed);
    }
    System.exit(failed.isEmpty() ? 0 : 1);
  }

  /** Memory, where there is such a folder: SQLite and sinter sync each write. */
  private static Path scratch() throws IOException {
    Path memory = Path.of("/dev/shm");
    Path parent = Files.isWritable(memory) ? memory : Path.of(System.getProperty("java.io.tmpdir"));
    return Files.createTempDirectory(parent, "sinter-differential-");
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work);
    thread.setDaemon(true);
    return thread;
  }
}
