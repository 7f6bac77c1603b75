"""Scores storyworlds by playing them and by asking a judge about their passages. docs/rubric.md describes the rubric.

    with open_scorer(models, Rules(audience="children")) as scorer:
        verdict = scorer.submit_world(text).result()

`structure` does the checks that need no model, `judging` asks the judge, and `scorer` puts the two together.
"""
