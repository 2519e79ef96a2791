import com.datastax.driver.core.*;
import java.io.BufferedReader;
import java.math.BigDecimal;
import java.nio.file.*;
import java.time.Instant;
import java.util.*;

/** Loads events with the Java driver, one prepared INSERT a row. Arguments: host, table, file. */
public class CassandraBaseline {
    static final int IN_FLIGHT = 512;

    /** The note is the last field, and the only one that can be quoted. */
    static BoundStatement bind(PreparedStatement insert, String line) {
        String[] fields = line.split(",", 8);
        String note = fields[7];
        if (note.startsWith("\""))
            note = note.substring(1, note.length() - 1).replace("\"\"", "\"");
        return insert.bind(UUID.fromString(fields[0]), Date.from(Instant.parse(fields[1])),
            Long.parseLong(fields[2]), fields[3], Double.parseDouble(fields[4]),
            new BigDecimal(fields[5]), Boolean.parseBoolean(fields[6]), note);
    }

    public static void main(String[] arguments) throws Exception {
        try (Cluster cluster = Cluster.builder().addContactPoint(arguments[0]).withoutMetrics().build();
             BufferedReader lines = Files.newBufferedReader(Path.of(arguments[2]))) {
            Session session = cluster.connect();
            PreparedStatement insert = session.prepare("INSERT INTO " + arguments[1] + " ("
                + lines.readLine() + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
            Deque<ResultSetFuture> pending = new ArrayDeque<>();
            for (String line; (line = lines.readLine()) != null;) {
                if (pending.size() == IN_FLIGHT)
                    pending.remove().get();
                pending.add(session.executeAsync(bind(insert, line)));
            }
            for (ResultSetFuture last : pending)
                last.get();
        }
    }
}
