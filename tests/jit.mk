PROGRAMS += build/programs/Orders.class build/programs/Churn.class

build/programs/%.class: tests/programs/java/%.java
	javac -encoding UTF-8 -d $(@D) $<
