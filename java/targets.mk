# The Pinot broker plug-in. Only these targets need a JDK and Maven.

PLUGIN := build/plugin
JAVA_SOURCES := $(wildcard java/src/io/shunt/pinot/*.java)
JAVA_FORMAT := clang-format --style=file:java/.clang-format $(JAVA_SOURCES) $(wildcard tests/peers/plugin/src/*.java)
JDK = $(shell dirname "$$(dirname "$$(readlink -f "$$(command -v javac)")")")

.PHONY: plugin lint-java format-java bench-plugin

plugin:
	@tools/install-packages build plugin
	@$(MAKE) --no-print-directory all
	@$(MAKE) --no-print-directory build/shunt-pinot.jar

lint-java:
	@tools/install-packages plugin
	@$(MAKE) --no-print-directory $(PLUGIN)/classes.done
	@$(JAVA_FORMAT) --dry-run --Werror

format: format-java
format-java:
	@$(JAVA_FORMAT) -i

bench-plugin: plugin
	tests/peers/plugin/run bench 380000 balanced
	tests/peers/plugin/run bench-broker 380000

$(PLUGIN)/jars.done: java/pom.xml
	rm -rf $(PLUGIN)/jars && mkdir -p $(PLUGIN) && cp $< $(PLUGIN)
	mvn -q -B -f $(PLUGIN)/pom.xml dependency:copy-dependencies -DoutputDirectory=jars
	@touch $@

# Pinot's images run Java 11. Its class files name annotations that are of no use here.
$(PLUGIN)/classes.done: $(JAVA_SOURCES) $(PLUGIN)/jars.done
	@rm -rf $(PLUGIN)/classes
	@javac --release 11 -proc:none -encoding UTF-8 -Xlint:all,-classfile,-path -Werror \
	    -cp '$(PLUGIN)/jars/*' -d $(PLUGIN)/classes $(JAVA_SOURCES)
	@touch $@

$(PLUGIN)/native.done: java/link $(wildcard java/jni/*) build/libshunt.a
	CC='$(CC)' java/link '$(JDK)' build/libshunt.a $(PLUGIN)/native
	@touch $@

build/shunt-pinot.jar: $(PLUGIN)/classes.done $(PLUGIN)/native.done
	jar --create --file $@.partial -C $(PLUGIN)/classes . -C $(PLUGIN)/native .
	@mv $@.partial $@
