"""`Store`: the database's parts behind one handle."""

from contextlib import AbstractContextManager

from lewidi_plugin.settings import Environment
from lewidi_plugin.store.copies import TaskCopies
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.projects import Projects
from lewidi_plugin.store.trained import TrainedModels
from lewidi_plugin.store.vector_cache import StoredVectors


class Store:
    def __init__(self, environment: Environment) -> None:
        self.database = Database(environment)
        self.projects = Projects(self.database)
        self.tasks = TaskCopies(self.database)
        self.models = TrainedModels(self.database)
        self.vectors = StoredVectors(self.database)

    def sync_lock(self, project: int) -> AbstractContextManager[bool]:
        """Yields False if another sync of the project is running."""
        return self.database.lock(f"sync-{project}")

    def close(self) -> None:
        self.database.close()
