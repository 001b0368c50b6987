"""What Prometheus can scrape from `/metrics`."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

CALLS = Histogram("taktsight_call_seconds", "gRPC calls.", ("method", "status"), buckets=_SECONDS)
COMMITS = Histogram("taktsight_commit_seconds", "Group commits.", buckets=_SECONDS)
FAILED_COMMITS = Counter("taktsight_failed_commits", "Commits after which the state was reloaded.")
HEALTHY = Gauge("taktsight_healthy", "1 while this part does its work, else 0.", ("part",))
POSITION = Gauge("taktsight_log_position", "The last event in the log.")
PLANNER_LAG = Gauge("taktsight_planner_lag_events", "How far the plan is behind the log.")
PLANNER_RESTARTS = Counter("taktsight_planner_restarts", "Times that the planner's process died.")
REVISIONS = Counter("taktsight_revisions", "Revisions published.", ("clustering",))
OPERATIONS = Gauge("taktsight_planned_operations", "Operations in the plan.")
ALARMS = Gauge("taktsight_open_alarms", "Alarms that are not closed.")
FAILED_DELIVERIES = Counter("taktsight_failed_deliveries", "Attempts that failed.", ("webhook",))
WATCHERS = Gauge("taktsight_watchers", "Open streams of events or revisions.")
