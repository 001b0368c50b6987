"""The benchmarks in one process, so that each video is tracked once."""

from benchmarks.behaviour import falls, poses, recorders

poses.main()
falls.main()
recorders.main()
