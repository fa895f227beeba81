import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.function.IntUnaryOperator;

/** Has methods of unusual kinds compiled, under -Xbatch, and waits until the dump names them. */
public class Kinds {
  static int größe(int[][] 表, String text) { return 表.length + text.length(); }
  static int 𝒳(int x) { return x + 1; }
  static int last(int x) { return x + 2; }

  public static class Passing implements IntUnaryOperator {
    public int applyAsInt(int x) { return x * 3; }
  }

  static class Loader extends ClassLoader {
    IntUnaryOperator load() throws Exception {
      try (InputStream in = Kinds.class.getResourceAsStream("Kinds$Passing.class")) {
        byte[] bytes = in.readAllBytes();
        Class<?> loaded = defineClass(null, bytes, 0, bytes.length);
        return (IntUnaryOperator) loaded.getConstructor().newInstance();
      }
    }
  }

  static void heat(IntUnaryOperator operator) {
    for (int i = 0; i < 20000; i++) operator.applyAsInt(i);
  }

  public static void main(String[] arguments) throws Exception {
    HashMap<Integer, String> map = new HashMap<>();
    heat(x -> größe(new int[1][], "" + map.get(x)) + 𝒳(x));
    for (int i = 0; i < 10; i++) {
      heat(new Loader().load());
      System.gc();
    }
    for (int i = 0; i < 5000; i++) last(i);
    Path dump = Path.of("jit-" + ProcessHandle.current().pid() + ".dump");
    for (int tries = 0; tries < 200; tries++) {
      if (Files.readString(dump, StandardCharsets.ISO_8859_1).contains("Kinds.last(")) return;
      Thread.sleep(100);
    }
    throw new AssertionError("the dump lacks the last method");
  }
}
