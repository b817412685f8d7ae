spread: spread.o sums.o
	$(CC) -o $@ $^ $(LIBS)
