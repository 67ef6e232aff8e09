# Joins the modules of templates/ into one script for pictures and one for reports.

# In the order in which they are joined: each after those that it imports.
SCRIPT_MODULES := $(patsubst %,templates/%.js,dom view numbers labels marks stacks paths branches frames search matches \
	describe canvas panel address scrolling theme toolbar viewer)
REPORT_MODULES := $(patsubst %,templates/%.js,download intervals timeline tables)

# Every page carries its script, so comments and indentation are left out.
build/%.bundle.js: $(SCRIPT_MODULES) templates/%.js templates/scripts.mk
	@mkdir -p $(@D)
	{ echo '(() => {"use strict";'; \
	  sed -E '/^import /d; s/^export //; s@/\*\*[^*]*\*/ ?@@g; s/^[[:space:]]+//; /^(\/\/|$$)/d; /^\/\*\*/,/\*\/$$/d' \
		$(filter-out templates/$*.js %.mk,$^) templates/$*.js; \
	  echo '})();'; } > $@

build/report.bundle.js: $(REPORT_MODULES)
