"""The commands that run the scheduler, and look after its log and alarms."""
