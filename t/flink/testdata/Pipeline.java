import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * A job of 100 records a second, whose vertex "Work" is busy for 5 ms a record. Its arguments are its
 * name and its parallelism. It is endless, unless a third argument makes it a batch job.
 */
public class Pipeline {
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.setParallelism(Integer.parseInt(args[1]));
        boolean batch = args.length > 2;
        env.setRuntimeMode(batch ? RuntimeExecutionMode.BATCH : RuntimeExecutionMode.STREAMING);
        DataGeneratorSource<Long> numbers =
                new DataGeneratorSource<>(n -> n, batch ? 100 : Long.MAX_VALUE, RateLimiterStrategy.perSecond(100), Types.LONG);
        env.fromSource(numbers, WatermarkStrategy.noWatermarks(), "Numbers").setParallelism(1)
                .rebalance()
                .map(n -> {
                    Thread.sleep(5);
                    return n;
                }).name("Work")
                .rebalance()
                .sinkTo(new DiscardingSink<>()).name("Out").setParallelism(1);
        env.executeAsync(args[0]);
    }
}
