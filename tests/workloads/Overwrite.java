import java.io.RandomAccessFile;

/** Spoils the file of its own counters for jstat, which the JVM itself survives, and collects. */
public class Overwrite {
    public static void main(String[] arguments) throws Exception {
        String path = "/tmp/hsperfdata_" + System.getProperty("user.name") + "/"
                + ProcessHandle.current().pid();
        try (RandomAccessFile file = new RandomAccessFile(path, "rw")) {
            file.seek(24); // the first entry's offset, and the number of entries
            file.writeLong(0x7f7f7f7f7f7f7f7fL);
        }
        System.gc();
    }
}
