"""The search for chosen labels, as the study imports it."""

from jurybox.analyses.chosen_labels import find_selections as find_selections
