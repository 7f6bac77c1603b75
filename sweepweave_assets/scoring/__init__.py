"""Scores storyworlds by playing them and by asking a judge about their passages. docs/rubric.md describes the rubric.

    with open_scorer(models, Rules(audience="children")) as scorer:
        verdict = scorer.submit_world(text).result()

`structure` holds all that needs no model, `questions` what the judge is asked, and `scorer` puts the two together.
"""
