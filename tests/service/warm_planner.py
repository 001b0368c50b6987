"""Imported only by the process from which the tests' planners are forked."""

from scheduler.service.planner import process

process.warm_live()
