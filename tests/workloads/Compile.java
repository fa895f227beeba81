import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/** A real program: {@code Compile FILES ROUNDS} writes that many sources and runs javac on them. */
public class Compile {
  static final String SOURCE = String.join("\n",
      "package made;",
      "import java.util.*;",
      "import java.util.function.*;",
      "import java.util.stream.*;",
      "public class Unit%1$d<T extends Comparable<T>> implements Supplier<List<T>> {",
      "  enum Kind { SMALL, LARGE }",
      "  private final Map<String, List<T>> groups = new TreeMap<>();",
      "  @Override public List<T> get() {",
      "    return groups.values().stream().flatMap(List::stream).sorted()",
      "        .collect(Collectors.toList());",
      "  }",
      "  Optional<Map.Entry<Kind, String>> describe(Unit%2$d<T> other, int limit) {",
      "    try {",
      "      Kind kind = other.get().size() > limit ? Kind.LARGE : Kind.SMALL;",
      "      for (var entry : groups.entrySet()) {",
      "        if (entry.getValue().size() > limit + %1$d) {",
      "          return Optional.of(Map.entry(kind, entry.getKey() + limit));",
      "        }",
      "      }",
      "    } catch (IllegalStateException | ArithmeticException e) {",
      "      groups.computeIfAbsent(e.getMessage(), key -> new ArrayList<>()).clear();",
      "    }",
      "    return Optional.empty();",
      "  }",
      "}");

  public static void main(String[] arguments) throws Exception {
    int files = Integer.parseInt(arguments[0]);
    Path folder = Files.createDirectories(Path.of("made"));
    List<String> command = new ArrayList<>(List.of("-proc:none", "-d", "made-classes"));
    for (int i = 0; i < files; i++) {
      Path path = folder.resolve("Unit" + i + ".java");
      Files.writeString(path, String.format(SOURCE, i, (i + 1) % files));
      command.add(path.toString());
    }
    ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
    for (int round = Integer.parseInt(arguments[1]); round > 0; round--) {
      if (javac.run(System.out, System.err, command.toArray(new String[0])) != 0) System.exit(1);
    }
  }
}
