import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Virtual threads that yield deep in a recursion, so that their frames are thawed bit by bit. */
public class Virtual {
  static int work(int depth) {
    int x = depth;
    if (depth == 0) Thread.yield();
    else x += work(depth - 1);
    for (int i = 0; i < 5000; i++) x = (x * 31) ^ (x >>> 7);
    return x;
  }

  public static void main(String[] arguments) throws Exception {
    // By reflection, so that this compiles for older versions of Java.
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int round = 0; round < 500; round++) {
      var first = threads.submit(() -> work(60));
      threads.submit(() -> work(61)).get();
      first.get();
    }
  }
}
