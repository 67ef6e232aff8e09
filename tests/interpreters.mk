SHELL_FILES += tests/interpreter_images/save

build/save-interpreter-image: $(patsubst %.c,build/sanitized/%.o,$(MODULES) tests/interpreter_images/save.c)
	$(CC) $(SANITIZERS) -o $@ $^ $(LDLIBS)
