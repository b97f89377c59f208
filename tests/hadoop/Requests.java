import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;

/** Answers the tests: a line of JSON on standard output for each one on standard input. */
final class Requests {
    static final String HOST = "127.0.0.1";

    interface Handler {
        Object answer(JsonNode request) throws Exception;
    }

    interface Setup {
        Map<String, Handler> handlers() throws Exception;
    }

    interface Server {
        void run() throws Throwable;
    }

    /** Ends the JVM with its input, so that no server outlives tests that were killed. */
    @SuppressWarnings("deprecation")
    static void serve(Setup setup) {
        PrintStream answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        ObjectMapper json = new ObjectMapper()
                .enable(JsonParser.Feature.ALLOW_NON_NUMERIC_NUMBERS)
                .disable(JsonGenerator.Feature.QUOTE_NON_NUMERIC_NUMBERS);
        try (var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            Map<String, Handler> handlers = setup.handlers();
            for (String line; (line = lines.readLine()) != null; ) {
                answers.println(json.writeValueAsString(answer(handlers, json.readTree(line))));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private static Map<String, Object> answer(Map<String, Handler> handlers, JsonNode request) {
        try {
            return Collections.singletonMap("result", handlers.get(request.get("call").asText()).answer(request));
        } catch (Exception | LinkageError failure) {
            StringWriter trace = new StringWriter();
            failure.printStackTrace(new PrintWriter(trace));
            return Map.of("error", trace.toString());
        }
    }

    static int freePort() throws Exception {
        try (var listener = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
            return listener.getLocalPort();
        }
    }

    /** Runs a server on a thread of its own, and gives its address once it listens. */
    static String listening(int port, Server server) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                server.run();
            } catch (Throwable failure) {
                failure.printStackTrace();
            }
        });
        thread.start();
        while (thread.isAlive()) {
            try {
                new Socket(HOST, port).close();
                return HOST + ":" + port;
            } catch (java.net.ConnectException notYet) {
                Thread.sleep(100);
            }
        }
        throw new IllegalStateException("the server for port " + port + " has stopped");
    }
}
