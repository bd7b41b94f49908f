"""The XRCE system: annotators, taggers, lexicons, translation, its features and its learner."""
