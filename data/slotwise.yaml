# A sample configuration: slotwise serve --config slotwise.yaml
# Every key may be left out. Relative paths start from this file's folder.
# `slotwise serve --help` lists the rest: each flag is a key, with underscores for hyphens.

graph: mixed.graphml
data: /var/lib/slotwise
# For failover, run several servers with this in place of data, each with its own --advertise:
# etcd: [https://etcd1:2379, https://etcd2:2379, https://etcd3:2379]

listen: 127.0.0.1:8080
# Any other address needs tokens, and should have TLS.
# tokens:
#   - {name: operator, role: admin, secret_file: operator.token}
#   - {name: pipeline, role: submit, secret_file: pipeline.token}
# tls_cert: server.pem
# tls_key: server.key

policy: first
queue: easy
request_timeout: 5m

# To share the machine among users, as docs/sharing.md explains. SIGHUP reloads these.
# queues:
#   - {name: batch, default: true, default_time: 1h, max_time: 2d, timeout: none}
#   - {name: urgent, priority: 100, max_time: 1h, owners: [operator]}
# owners:
#   - {name: "*", max: {core: 256}, max_waiting: 1000, max_priority: 0, max_ahead: 7d}
#   - {name: pipeline, share: 3}
# fair_share: {half_life: 7d}
# preempt_grace: 2m
# overdue_grace: 5m

# The workers that the service may start. Commands are argument lists, which no shell reads.
catalogue:
  - name: small
    total: {cpu_milli: 4000, memory_mib: 8192}
    default_slots: 4
    cost: 1
    max: 20
    start: [/usr/local/libexec/start-worker, small]
    stop: [/usr/local/libexec/stop-worker]
mode: slots
maximum: {cpu_milli: 64000}

qos:
  classes:
    - {name: gold, deadline: 50ms, target: 0.01}
    - {name: bronze, deadline: 500ms, target: 0.1}

log_format: json
