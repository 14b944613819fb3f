# The embedded cluster stays on loopback, and restarts a job whose worker died.
jobmanager.rpc.address: localhost
jobmanager.bind-host: 127.0.0.1
taskmanager.host: localhost
taskmanager.bind-host: 127.0.0.1
rest.address: localhost
rest.bind-address: 127.0.0.1
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 3
restart-strategy.fixed-delay.delay: 1 s
# Only when every task has stopped does Beam let go of a dead worker.
jobmanager.execution.failover-strategy: full
