# Joins the modules of templates/ into one script for pictures and one for reports.

# In the order in which they are joined: each after those that it imports.
SCRIPT_MODULES := $(patsubst %,templates/%.js,dom numbers labels stacks frames search describe \
	canvas address toolbar viewer)

build/%.bundle.js: $(SCRIPT_MODULES) templates/%.js
	@mkdir -p $(@D)
	{ echo '(() => {"use strict";'; \
	  sed -E '/^import /d; s/^export //; s/^[[:space:]]+//; /^(\/\/|\/\*\*.*\*\/$$|$$)/d' \
		$(filter-out templates/$*.js,$^) templates/$*.js; \
	  echo '})();'; } > $@

build/report.bundle.js: templates/timeline.js
