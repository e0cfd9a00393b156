"""The Celery app and its settings, on Redis or on Celery's in-memory broker."""

from celery import Celery
from django.conf import settings
from kombu import Queue as BrokerQueue

from evaluations.run_kinds import Queue

REDIS_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 2, "max_retries": 0}
MEMORY_OPTIONS = {"polling_interval": 0.01}

app = Celery("goldrun", broker=settings.REDIS_URL or "memory://localhost//", fixups=[], set_as_current=False)
app.conf.update(
    # Messages are acknowledged on arrival. Recovery rests on leases, so no long run is ever redelivered.
    task_acks_late=False,
    task_ignore_result=True,
    task_default_queue=Queue.RUNS.value,
    task_queues=[BrokerQueue(queue.value, routing_key=queue.value) for queue in Queue],
    # No monitor can reach the in-memory broker.
    worker_enable_remote_control=bool(settings.REDIS_URL),
    worker_send_task_events=bool(settings.REDIS_URL),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options=REDIS_OPTIONS if settings.REDIS_URL else MEMORY_OPTIONS,
)
