# make incidents [ONLY='java-* go-mutex'] [SCORE='--keep FOLDER']
# make incidents-production [ONLY='tiers-*'] [SCORE='--keep FOLDER']

INCIDENT_CASES := $(wildcard tests/incidents/cases/*.sh tests/incidents/production/cases/*.sh)
SHELL_FILES += $(INCIDENT_CASES) $(wildcard tests/incidents/*.sh tests/incidents/*/*/*.cgi) \
	$(wildcard $(addprefix tests/incidents/,programs/*.sh production/lib.sh production/setup production/programs/*/*.sh))

.PHONY: incidents incidents-production incidents-tools

incidents-tools:
	@scripts/install-packages incidents
	@$(MAKE) --no-print-directory -s -j$(JOBS) all

incidents: incidents-tools
	@tests/incidents/score.js $(SCORE) build/offcpu-flame $(ONLY:%='%')

incidents-production: incidents-tools
	@tests/incidents/production/setup
	@tests/incidents/score.js --cases tests/incidents/production/cases $(SCORE) build/offcpu-flame $(ONLY:%='%')
