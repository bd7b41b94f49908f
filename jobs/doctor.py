"""spark-submit jobs/doctor.py"""

from sociolect.cli import submit

submit("doctor")
