import dagster as dg


def tick(defs, name, instance, cursor=None):
    """Evaluate a sensor once, as the daemon does."""
    with dg.build_sensor_context(instance, cursor=cursor, definitions=defs, resources=defs.resources) as context:
        return defs.resolve_sensor_def(name).evaluate_tick(context)
