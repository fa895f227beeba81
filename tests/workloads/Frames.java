import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.zip.CRC32;

/**
 * Frames of every shape. {@code Frames MILLISECONDS SHAPE...} runs each shape on a thread of that
 * name, all at once, for that much processor time. Compile commands in the tests keep methods
 * named kept* from being inlined, and those named interpreted* from being compiled.
 */
public class Frames {
  static volatile long sink;

  static int keptTiny(int x) { return x + 1; }
  static int keptCaller(int x) { return keptTiny(x) ^ keptTiny(x + 2); }

  static long prologues() {
    int x = 0;
    for (int i = 0; i < 20000; i++) x += keptCaller(i);
    return x;
  }

  interface Shape { int area(); }
  abstract static class Base implements Shape { abstract int sides(); }
  static class A extends Base { public int area() { return 1; } int sides() { return 3; } }
  static class B extends Base { public int area() { return 2; } int sides() { return 4; } }
  static class C extends Base { public int area() { return 3; } int sides() { return 5; } }
  static final Base[] BASES = {new A(), new B(), new C(), new B()};
  static final Shape[] SHAPES = {new C(), new A(), new B(), () -> 4};

  static long interfaces() {
    int x = 0;
    for (int i = 0; i < 20000; i++) x += SHAPES[i & 3].area() + BASES[i & 3].sides();
    return x;
  }

  static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
  static long recursion() { return fibonacci(22); }

  static final RuntimeException FAILURE = new IllegalStateException();

  static int keptThrower(int depth) {
    if (depth == 0) throw FAILURE;
    try {
      return keptThrower(depth - 1) + 1;
    } finally {
      sink++;
    }
  }

  static int interpretedRethrower(int depth) { return keptThrower(depth) + 1; }

  static long exceptions() {
    int caught = 0;
    for (int i = 0; i < 200; i++) {
      try {
        caught += i % 8 == 0 ? interpretedRethrower(3) : keptThrower(3);
      } catch (IllegalStateException e) {
        caught++;
      }
    }
    return caught;
  }

  // So many arguments that some go on the stack, which the adapters must rearrange.
  static long interpretedStep(int n, long a, double b, int c, int d, int e, int f, int g) {
    long one = a + c, two = one + d;
    return n == 0 ? two : keptStep(n - 1, two, b, d, e, f, g, c) + one;
  }

  static long keptStep(int n, long a, double b, int c, int d, int e, int f, int g) {
    return interpretedStep(n, a + 1, b, d, e, f, g, c) + 1;
  }

  static long mixed() {
    long x = 0;
    for (int i = 0; i < 1000; i++) x += keptStep(3, i, 0.5, 1, 2, 3, 4, 5);
    return x;
  }

  static long natives() {
    long x = 0;
    for (int i = 0; i < 5000; i++) {
      x += Thread.holdsLock(FAILURE) ? 1 : Runtime.getRuntime().maxMemory();
    }
    return x;
  }

  static final byte[] BYTES = new byte[3000], FROM = new byte[1 << 19], TO = new byte[1 << 19];
  static final BigInteger LARGE = BigInteger.ONE.shiftLeft(2000).subtract(BigInteger.TEN);

  static long intrinsics() throws Exception {
    CRC32 crc = new CRC32();
    double x = 0;
    for (int i = 0; i < 20; i++) {
      System.arraycopy(FROM, i, TO, 0, FROM.length - i);
      crc.update(BYTES);
      x += Math.sin(i) + Math.pow(x, 0.3) + Math.log(i + 1) + Math.exp(-i);
      x += LARGE.multiply(LARGE.add(BigInteger.ONE)).bitLength();
      x += MessageDigest.getInstance(i % 2 == 0 ? "SHA-256" : "SHA-512").digest(BYTES)[0];
    }
    return crc.getValue() + (long) x;
  }

  static long handles() throws Exception {
    Method method = Frames.class.getDeclaredMethod("keptTiny", int.class);
    MethodHandle handle = MethodHandles.lookup()
        .findStatic(Frames.class, "keptCaller", MethodType.methodType(int.class, int.class));
    long x = 0;
    try {
      for (int i = 0; i < 20000; i++) {
        x += (int) handle.invokeExact(i) + (int) method.invoke(null, i);
      }
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
    return x;
  }

  static long cpuMillis() {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1000000;
  }

  // Called once, so only on-stack replacement can compile it.
  static long osr(long deadline) {
    long x = 1;
    for (long i = 1; i % 100000 != 0 || cpuMillis() < deadline; i++) x = x * 31 + keptTiny((int) i);
    return x;
  }

  static Callable<Long> shape(String name, long deadline) {
    switch (name) {
      case "prologues": return Frames::prologues;
      case "interfaces": return Frames::interfaces;
      case "recursion": return Frames::recursion;
      case "exceptions": return Frames::exceptions;
      case "mixed": return Frames::mixed;
      case "natives": return Frames::natives;
      case "intrinsics": return Frames::intrinsics;
      case "handles": return Frames::handles;
      case "osr": return () -> osr(deadline);
      default: throw new IllegalArgumentException(name);
    }
  }

  static void repeat(Callable<Long> shape, long deadline) {
    try {
      while (cpuMillis() < deadline) sink += shape.call();
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  public static void main(String[] arguments) {
    long deadline = Long.parseLong(arguments[0]);
    cpuMillis();
    for (String name : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      Callable<Long> shape = shape(name, deadline);
      new Thread(() -> repeat(shape, deadline), name).start();
    }
  }
}
