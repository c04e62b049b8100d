# A small Flink that listens only on loopback. The test adds the ports.
jobmanager.rpc.address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1

jobmanager.adaptive-scheduler.submission.resource-stabilization-timeout: 2 min
jobmanager.adaptive-scheduler.executing.cooldown-after-rescaling: 0 s
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 100
heartbeat.interval: 1 s
heartbeat.timeout: 30 s
cluster.registration.max-timeout: 2 s
cluster.registration.error-delay: 1 s
metrics.fetcher.update-interval: 1 s
# A fetch that the killed TaskManager leaves unanswered freezes all counters for this long. `slotwise plan` waits 30 s.
web.timeout: 20 s

taskmanager.cpu.cores: 1
taskmanager.memory.task.heap.size: 64m
taskmanager.memory.task.off-heap.size: 0m
taskmanager.memory.framework.heap.size: 64m
taskmanager.memory.framework.off-heap.size: 64m
taskmanager.memory.network.min: 32m
taskmanager.memory.network.max: 32m
taskmanager.memory.managed.size: 8m
taskmanager.memory.jvm-metaspace.size: 128m
taskmanager.memory.jvm-overhead.min: 64m
taskmanager.memory.jvm-overhead.max: 64m
