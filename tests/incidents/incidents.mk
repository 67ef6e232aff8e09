# make incidents [ONLY='java-* go-mutex'] [SCORE='--keep FOLDER']

SHELL_FILES += $(wildcard tests/incidents/*.sh tests/incidents/*/*.sh tests/incidents/*/*/*.cgi)

.PHONY: incidents
incidents:
	@scripts/install-packages incidents
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@tests/incidents/score.js $(SCORE) build/offcpu-flame $(ONLY:%='%')
