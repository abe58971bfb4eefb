"""The Celery worker, and the pipeline that its child process runs."""
