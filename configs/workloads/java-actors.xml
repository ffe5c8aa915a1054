<?xml version="1.0" encoding="UTF-8"?>
<workload name="java-actors" class="scheduler" title="Messages between actors on a Java thread pool"
          origin="stand-in">
  <packages>default-jdk-headless</packages>
  <version pattern="\(build (\S+)\)">java -version</version>
  <install name="java-actors"><![CDATA[
    cat >Actor.java <<'END'
    import java.util.Queue;
    import java.util.concurrent.*;
    import java.util.concurrent.atomic.AtomicInteger;

    /** A few tokens go round a ring, so the pool's threads keep sleeping and waking each other. */
    class Actor implements Runnable {
        static final int ACTORS = 64, TOKENS = 8;
        static final CountDownLatch finished = new CountDownLatch(TOKENS);
        static ExecutorService pool;

        final Queue<Integer> mailbox = new ConcurrentLinkedQueue<>();
        final AtomicInteger waiting = new AtomicInteger();
        Actor next;
        long received;

        void send(int hopsLeft) {
            mailbox.add(hopsLeft);
            if (waiting.getAndIncrement() == 0) pool.execute(this);
        }

        public void run() {
            do {
                int hopsLeft = mailbox.remove();
                received++;
                if (hopsLeft > 1) next.send(hopsLeft - 1);
                else finished.countDown();
            } while (waiting.decrementAndGet() > 0);
        }

        public static void main(String[] args) throws InterruptedException {
            int hops = Integer.parseInt(args[1]);
            pool = Executors.newFixedThreadPool(Integer.parseInt(args[0]));
            Actor[] ring = new Actor[ACTORS];
            for (int i = 0; i < ACTORS; i++) ring[i] = new Actor();
            for (int i = 0; i < ACTORS; i++) ring[i].next = ring[(i + 1) % ACTORS];

            long start = System.nanoTime();
            for (int i = 0; i < TOKENS; i++) ring[i * ACTORS / TOKENS].send(hops);
            finished.await();
            long elapsed = System.nanoTime() - start, lost = (long) hops * TOKENS;
            pool.shutdown();
            for (Actor actor : ring) lost -= actor.received;
            System.out.println("lost messages: " + lost + "\ntime: " + elapsed / 1e6 + " ms");
        }
    }
    END
    javac -XDstringConcat=inline Actor.java
  ]]></install>
  <command>
    java -XX:-UsePerfData -XX:ActiveProcessorCount=${threads} -Xmx512m
      -cp /opt/vmtax/java-actors Actor ${threads} ${hops}
  </command>
  <fail-on pattern="^Exception in thread"/>
  <require pattern="^lost messages: (\S+)$" equals="0"/>
  <metric name="time" unit="ms" better="lower" pattern="^time: (\S+) ms$"/>
  <reference studies="taa">Renaissance: Test: Savina Reactors.IO</reference>
  <original profile="pts/renaissance">
    <option name="test" value="Savina Reactors.IO"/>
  </original>

  <size name="smoke" time-limit="2m" typical="1s"><variable name="hops" value="1000"/></size>
  <size name="standard" typical="7s"><variable name="hops" value="3000000"/></size>
  <size name="full" typical="25s"><variable name="hops" value="12000000"/></size>
</workload>
