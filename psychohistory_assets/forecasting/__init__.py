"""Ask a model, with or without an adapter, for probability trees and for the probabilities of given candidates."""
