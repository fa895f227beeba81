/** Is deoptimised in known ways under -Xbatch, and then allocates as many arrays as it is told. */
public class Events {
    static class Shape {
        int sides() { return 0; }
    }

    static class Square extends Shape {
        @Override int sides() { return 4; }
    }

    static Object sink;

    static int keptBranch(int x) {
        if (x < 0) return x * x; // unstable_if
        return x + 1;
    }

    static void interpretedLoad(boolean does) throws Exception {
        if (does) Class.forName("Events$Square");
    }

    static int keptCaller(Shape shape, boolean loads) throws Exception {
        interpretedLoad(loads); // invalidated
        return shape.sides();
    }

    static void interpretedRun(int arrays) throws Exception {
        Shape shape = new Shape();
        for (int i = 0; i < 20000; i++) {
            keptBranch(i);
            keptCaller(shape, false);
        }
        for (int i = 0; i < arrays; i++) sink = new byte[10000];
        System.gc();
        keptBranch(-1);
        keptCaller(shape, true);
    }

    public static void main(String[] arguments) throws Exception {
        interpretedRun(Integer.parseInt(arguments[0]));
    }
}
