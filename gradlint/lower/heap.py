"""Makes scopes, classes and instances, and frees those that may refer to themselves."""

from itertools import count

from gradlint.lower.values import Call, Class, Instance, Scope
from gradlint.outline.definitions import ClassOutline
from gradlint.outline.module import Module


class Heap:
    def __init__(self) -> None:
        self.serials = count()
        """Numbers the scopes, in the order that they are made."""
        self._classes: dict[ClassOutline, Class] = {}
        self._cyclic: list[Scope | Class | Instance] = []

    def new_scope(self, parent: Scope | None) -> Scope:
        return Scope(parent, next(self.serials))

    def new_instance(self, class_: Class, construction: Call | None = None) -> Instance:
        instance = Instance(class_, self.new_scope(None), construction)
        self.release_later(instance)
        return instance

    def class_of(self, module: Module, outline: ClassOutline) -> Class:
        """Return the one value of a class that is not nested in a function."""
        if outline not in self._classes:
            self._classes[outline] = Class(outline, module)
            self.release_later(self._classes[outline])
        return self._classes[outline]

    def release_later(self, holder: Scope | Class | Instance) -> None:
        self._cyclic.append(holder)

    def release(self) -> None:
        for each in self._cyclic:
            each.release()
