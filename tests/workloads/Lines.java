// Each kept* method is called from a line of its own, so a line table that is one entry off shows.
public class Lines {
  static int spin(int x) {
    for (int i = 0; i < 2000; i++) x = (x * 31) ^ (x >>> 7);
    return x;
  }
  static int keptFrom11(int x) { return spin(x); }
  static int keptFrom12(int x) { return spin(x); }
  static int keptFrom13(int x) { return spin(x); }
  static int caller(int x) {
    x = keptFrom11(x);
    x = keptFrom12(x);
    return keptFrom13(x);
  }
  public static void main(String[] arguments) {
    int x = 1;
    for (int i = 0; i < 30000; i++) x += caller(x);
    System.out.println(x);
  }
}
