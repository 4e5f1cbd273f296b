// The one event stream of a tab.
