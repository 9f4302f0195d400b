/* A command language whose values are born with no reference, and shared by whoever keeps one. */
#include "counted.h"

typedef struct Obj {
	int refCount, length;
	long number;
	struct Obj *elements[6];
} Obj;
typedef struct {
	Obj *result, *errorInfo;
	struct {
		Obj *value;
	} vars[4];
} Interp;

OPAQUE void FreeObj(Obj *objPtr);

OPAQUE Obj *NewObj(long number)
{
	Obj *objPtr = calloc(1, sizeof(Obj));

	objPtr->refCount = 0;
	objPtr->number = number;
	return objPtr;
}

OPAQUE void IncrRefCount(Obj *objPtr)
{
	objPtr->refCount++;
}

OPAQUE void DecrRefCount(Obj *objPtr)
{
	if (objPtr->refCount-- <= 1)
		FreeObj(objPtr);
}

static void FreeObj(Obj *objPtr)
{
	while (objPtr->length)
		DecrRefCount(objPtr->elements[--objPtr->length]); /* gives: element */
	free(objPtr);
}

static void SetResult(Interp *interp, Obj *objPtr)
{
	Obj *oldPtr = interp->result;

	interp->result = objPtr;
	IncrRefCount(objPtr); /* takes: result */
	if (oldPtr)
		DecrRefCount(oldPtr); /* gives: result */
}

static void SetVar(Interp *interp, int index, Obj *valuePtr)
{
	IncrRefCount(valuePtr); /* takes: variable */
	if (interp->vars[index].value)
		DecrRefCount(interp->vars[index].value); /* gives: variable */
	interp->vars[index].value = valuePtr;
}

static void ListAppend(Obj *listPtr, Obj *elemPtr)
{
	listPtr->elements[listPtr->length++] = elemPtr;
	IncrRefCount(elemPtr); /* takes: element */
}

static int SetCmd(Interp *interp, Obj *const objv[])
{
	SetVar(interp, objv[0]->number % 4, objv[1]);
	SetResult(interp, objv[1]);
	return 0;
}

static int ListCmd(Interp *interp, Obj *const objv[])
{
	Obj *listPtr = NewObj(0);

	ListAppend(listPtr, objv[0]);
	ListAppend(listPtr, objv[1]);
	SetResult(interp, listPtr);
	return 0;
}

static int DivCmd(Interp *interp, Obj *const objv[])
{
	Obj *savedPtr = interp->result;

	IncrRefCount(savedPtr); /* takes: saved */
	if (objv[0]->number % 3 == 0) {
		if (interp->errorInfo)
			DecrRefCount(interp->errorInfo); /* gives: error */
		interp->errorInfo = objv[1];
		IncrRefCount(interp->errorInfo); /* takes: error */
		/* extra: DecrRefCount(objv[0]); */
		DecrRefCount(savedPtr); /* gives: saved */
		return 1;
	}
	SetResult(interp, NewObj(objv[1]->number / objv[0]->number));
	interp->result->number += savedPtr->number;
	DecrRefCount(savedPtr); /* gives: saved */
	return 0;
}

static int Eval(Interp *interp, int line)
{
	static int (*const commands[])(Interp *, Obj *const[]) = { SetCmd, ListCmd, SetCmd,
								   DivCmd };
	Obj *objv[2];
	int code;

	objv[0] = NewObj(line / 2);
	objv[1] = line % 5 == 2 ? interp->result : NewObj(line * 7);
	for (int i = 0; i < 2; i++)
		IncrRefCount(objv[i]); /* takes: word */
	code = commands[line % 4](interp, objv);
	for (int i = 0; i < 2; i++)
		DecrRefCount(objv[i]); /* gives: word */
	return code;
}

static long Trace(Interp *interp)
{
	Obj *watchedPtr = interp->vars[0].value;

	/* extra: DecrRefCount(watchedPtr); */
	return watchedPtr->number;
}

int main(void)
{
	long total = 0;

	for (int run = 0; run < 4; run++) {
		Interp interp = { 0 };

		for (int line = 0; line < 24 + run; line++)
			total += Eval(&interp, line);
		total += Trace(&interp);
		for (int i = 0; i < 4; i++)
			if (interp.vars[i].value)
				DecrRefCount(interp.vars[i].value); /* gives: variable */
		DecrRefCount(interp.errorInfo);			    /* gives: error */
		DecrRefCount(interp.result);			    /* gives: result */
	}
	printf("%ld\n", total);
	return 0;
}
