"""Show Mottle's `@lazy` properties in the reference as attributes, and not as methods."""

import griffe


class LazyProperties(griffe.Extension):
    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            decorators = member.decorators if isinstance(member, griffe.Function) else ()
            if any(each.callable_path == "mottle.compute.lazy.lazy" for each in decorators):
                attribute = griffe.Attribute(name, docstring=member.docstring)
                attribute.labels.add("property")
                cls.set_member(name, attribute)
