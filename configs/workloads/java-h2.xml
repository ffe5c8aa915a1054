<?xml version="1.0" encoding="UTF-8"?>
<workload name="java-h2" class="service" title="Orders in the in-memory Java database H2"
          origin="stand-in">
  <packages>libh2-java default-jdk-headless</packages>
  <install name="java-h2"><![CDATA[
    cat >Orders.java <<'END'
    import com.sun.net.httpserver.HttpServer;
    import java.io.*;
    import java.net.*;
    import java.sql.*;
    import java.util.*;
    import java.util.concurrent.*;
    import javax.xml.stream.*;

    /** Clients share a fixed number of orders. Each is stored, then read back. */
    class Orders {
        interface Desk {
            int place(int order) throws Exception;
        }

        static final ThreadLocal<Connection> connections = new ThreadLocal<>();

        static Connection database() throws SQLException {
            if (connections.get() == null)
                connections.set(DriverManager.getConnection("jdbc:h2:mem:orders"));
            return connections.get();
        }

        static int shares(int order) {
            return order % 97 + 1;
        }

        static int store(int order) throws SQLException {
            try (var insert = database().prepareStatement("INSERT INTO orders VALUES (?, ?)");
                 var select = database().prepareStatement("SELECT shares FROM orders WHERE id = ?")) {
                insert.setInt(1, order);
                insert.setInt(2, shares(order));
                insert.executeUpdate();
                select.setInt(1, order);
                ResultSet row = select.executeQuery();
                return row.next() ? row.getInt(1) : 0;
            }
        }

        static void write(OutputStream stream, int value) throws IOException {
            try (stream) {
                stream.write(("<envelope><body>" + value + "</body></envelope>").getBytes());
            }
        }

        static int read(InputStream stream) throws IOException, XMLStreamException {
            try (stream) {
                var whole = new ByteArrayInputStream(stream.readAllBytes());
                XMLStreamReader xml = XMLInputFactory.newDefaultFactory().createXMLStreamReader(whole);
                xml.nextTag();
                xml.nextTag();
                return Integer.parseInt(xml.getElementText());
            }
        }

        static Desk serve(int threads) throws IOException {
            System.setProperty("sun.net.httpserver.nodelay", "true");
            System.setProperty("sun.net.httpserver.maxIdleConnections", "" + 2 * threads);
            System.setProperty("http.maxConnections", "" + threads);
            HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), threads);
            server.setExecutor(Executors.newFixedThreadPool(threads));
            server.createContext("/", exchange -> {
                try (exchange) {
                    int shares = store(read(exchange.getRequestBody()));
                    exchange.sendResponseHeaders(200, 0);
                    write(exchange.getResponseBody(), shares);
                } catch (SQLException | XMLStreamException failure) {
                    failure.printStackTrace();
                }
            });
            server.start();
            URL url = new URL("http", "127.0.0.1", server.getAddress().getPort(), "/");
            return order -> {
                URLConnection request = url.openConnection(Proxy.NO_PROXY);
                request.setDoOutput(true);
                write(request.getOutputStream(), order);
                return read(request.getInputStream());
            };
        }

        public static void main(String[] args) throws Exception {
            Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
                failure.printStackTrace();
                System.exit(1);
            });
            int threads = Integer.parseInt(args[1]), orders = Integer.parseInt(args[2]);
            database().createStatement().execute("CREATE TABLE orders (id INT PRIMARY KEY, shares INT)");
            Desk desk = args[0].equals("http") ? serve(threads) : Orders::store;
            List<Callable<Integer>> clients = new ArrayList<>();
            for (int i = 0; i < threads; i++) {
                int first = i;
                clients.add(() -> {
                    int right = 0;
                    for (int order = first; order < orders; order += threads)
                        if (desk.place(order) == shares(order)) right++;
                    return right;
                });
            }

            int failed = orders;
            long start = System.nanoTime();
            for (Future<Integer> client : Executors.newFixedThreadPool(threads).invokeAll(clients))
                failed -= client.get();
            long elapsed = System.nanoTime() - start;
            System.out.println("failed orders: " + failed + "\ntime: " + elapsed / 1e6 + " ms");
            System.exit(0);
        }
    }
    END
    javac -XDstringConcat=inline Orders.java
  ]]></install>
  <variable name="compilation" value="-XX:+TieredCompilation"/>
  <command>
    java -XX:-UsePerfData -XX:ActiveProcessorCount=${threads} -Xmx1g ${compilation}
      -cp /usr/share/java/h2.jar:/opt/vmtax/java-h2 Orders ${route} ${threads} ${orders}
  </command>
  <fail-on pattern="Exception|OutOfMemoryError"/>
  <require pattern="^failed orders: (\S+)$" equals="0"/>
  <metric name="time" unit="ms" better="lower" pattern="^time: (\S+) ms$"/>

  <!-- So short a run ends before compiling pays. -->
  <size name="smoke" time-limit="3m" typical="1s">
    <variable name="compilation" value="-Xint"/>
    <variable name="orders" value="5"/>
  </size>

  <variant name="direct" title="placed directly">
    <variable name="route" value="direct"/>
    <reference studies="taa">Renaissance: Test: In-Memory Database Shootout</reference>
    <original profile="pts/renaissance">
      <option name="test" value="In-Memory Database Shootout"/>
    </original>
    <size name="standard" typical="7s"><variable name="orders" value="600000"/></size>
    <size name="full" typical="20s"><variable name="orders" value="2000000"/></size>
  </variant>
  <variant name="http" title="placed as XML over loopback HTTP">
    <variable name="route" value="http"/>
    <reference studies="taa">DaCapo Benchmark: Java Test: Tradesoap</reference>
    <original profile="pts/dacapobench">
      <option name="test" value="Tradesoap"/>
    </original>
    <size name="standard" typical="7s"><variable name="orders" value="15000"/></size>
    <size name="full" typical="25s"><variable name="orders" value="150000"/></size>
  </variant>
</workload>
