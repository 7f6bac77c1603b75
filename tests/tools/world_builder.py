"""Small storyworld files for tests. What they build is sound unless a test spoils it."""

STAMPS = {"creation_index": 0, "creation_time": 0, "modified_time": 0}


def pointer(kind, **fields):
    return {"script_element_type": "Pointer", "pointer_type": kind, **fields}


def script(value):
    """Numbers become constants."""
    return pointer("Bounded Number Constant", value=value) if type(value) in (int, float) else value


def text(value):
    return pointer("String Constant", value=value)


def read(*keyring, owner="ada", times=1):
    return pointer("Bounded Number Pointer", character=owner, keyring=list(keyring or ["x"]), coefficient=times)


def event(encounter, option=None, reaction=None):
    return pointer("Event Pointer", encounter=encounter, option=option, reaction=reaction)


def operator(name, *operands, **fields):
    return {"script_element_type": "Operator", "operator_type": name, "operands": list(map(script, operands)), **fields}


def compare(subtype, x, y):
    return operator("Arithmetic Comparator", x, y, operator_subtype=subtype)


def assign(to, target=None):
    return {"effect_type": "Bounded Number Effect", "Set": target or read(), "to": script(to)}


def switch(spool, to):
    return {"effect_type": "Spool Effect", "Set": spool, "to": to}


def reaction(name, *effects, to="wild", desire=0):
    return {
        "id": name,
        "text_script": text(f"Then {name}."),
        "desirability_script": script(desire),
        "consequence_id": to,
        "after_effects": list(effects),
    }


def option(name, *reactions, visible=True, performable=True, to="wild"):
    return {
        "id": name,
        "text_script": text(f"Try {name}."),
        "visibility_script": script(visible),
        "performability_script": script(performable),
        "reactions": list(reactions) or [reaction(f"{name}_done", to=to)],
    }


def encounter(name, *options, spools=("main",), acceptable=True, desire=0):
    return STAMPS | {
        "id": name,
        "title": name.title(),
        "text_script": text(f"Here is {name}."),
        "acceptability_script": script(acceptable),
        "desirability_script": script(desire),
        "options": list(options),
        "connected_spools": list(spools),
        "earliest_turn": 0,
        "latest_turn": 0,
        "graph_position_x": 0,
        "graph_position_y": 0,
    }


def declaration(name, depth=0):
    return STAMPS | {
        "id": name,
        "property_name": name,
        "property_type": "bounded number",
        "depth": depth,
        "default_value": 0,
        "attribution_target": "all cast members",
        "affected_characters": [],
    }


def world(*encounters, x=0.5, y=-0.25):
    """Ada and Bo each hold x, y and a perception px of the other. The spool `main` is active and `later` is not."""
    return {
        "sweepweave_version": "0.1.9",
        "storyworld_title": "Ferry",
        "characters": [
            STAMPS
            | {"id": name, "name": name.title(), "pronoun": "they"}
            | {"bnumber_properties": {"x": x, "y": y, "px": {other: 0.25}}}
            for name, other in (("ada", "bo"), ("bo", "ada"))
        ],
        "authored_properties": [declaration("x"), declaration("y"), declaration("px", 1)],
        "spools": [
            STAMPS
            | {"id": name, "spool_name": name, "starts_active": name == "main"}
            | {"encounters": [item["id"] for item in encounters if name in item["connected_spools"]]}
            for name in ("main", "later")
        ],
        "encounters": list(encounters),
    }


def one_step(*effects, gate=True, **values):
    """A dock with one option, which runs the effects and leads to the shore."""
    pay = option("pay", reaction("nod", *effects, to="shore"), visible=gate)
    return world(encounter("dock", pay), encounter("shore"), **values)


def versionless(document):
    """The same file, which the engine now refuses."""
    return {key: value for key, value in document.items() if key != "sweepweave_version"}


def template(*amounts, threshold=30):
    """The prompt-template dialect: points are added, and a secret opens above a threshold."""
    trust = pointer("Bounded Number Property", character="ada", keyring=["Trust"], coefficient=1)

    def points(name, element, amount):
        constant = pointer("Bounded Number Constant", coefficient=amount)
        return {"script_element_type": element, "operator_type": name, "operands": [trust, constant]}

    def choice(name, to, amounts=(), **fields):
        sums = [points("Addition", "Bounded Number Operator", amount) for amount in amounts]
        effects = [{"effect_type": "Set", "Set": trust, "to": total} for total in sums]
        answer = {"id": f"{name}_r", "text_script": text("So be it."), "consequence_id": to, "after_effects": effects}
        return {"id": name, "text_script": text(name), "reactions": [answer], **fields}

    always = pointer("Boolean Constant", value=True)
    secret = choice("whisper", "secret", visibility_script=points("GreaterThan", "Boolean Operator", threshold))
    return {
        "sweepweave_version": "0.1.9",
        "characters": [
            {"id": "ada", "name": "Ada", "pronoun": "she", "bnumber_properties": {"Trust": 0, "pTrust": {}}}
        ],
        "authored_properties": [declaration("Trust")],
        "spools": [STAMPS | {"id": "main", "spool_type": "General"}],
        "encounters": [
            encounter("dock", choice("give", "deck", amounts), choice("keep", "deck"), acceptable=always),
            encounter("deck", choice("wait", "shore"), secret, acceptable=always),
            encounter("shore", acceptable=always, desire=1),
            encounter("secret", acceptable=always, desire=1),
        ],
    }
