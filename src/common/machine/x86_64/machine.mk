# What the build needs on x86-64.
MACHINE_LIBS := -lZydis
MACHINE_AGENT_CFLAGS := -fcf-protection
