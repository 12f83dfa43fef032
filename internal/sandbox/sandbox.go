// Package sandbox runs untrusted JavaScript within limits of memory and CPU.
//
// The engine is QuickJS, translated to Go. Its own limits fall short: code can catch
// "out of memory", and a built-in such as indexOf can run for years without checking
// for an interrupt. So a machine is never asked to stop. It has a heap of its own, a
// Go panic abandons whatever it was doing, and the heap is then unmapped whole.
// That needs the engine's C interface, which no other package touches.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

// Limits are what a machine may use over its life.
type Limits struct {
	Memory int
	CPU    time.Duration
}

// Why a machine stopped by itself.
var (
	ErrMemory  = errors.New("out of memory")
	ErrCPU     = errors.New("out of CPU time")
	ErrCrowded = errors.New("too many other programs are using much memory: try again later")
)

// File is the name under which stack traces show the untrusted code.
const File = "program"

const (
	// maxDepth is about the number of nested calls. Each takes up to 13 KB of Go's stack.
	maxDepth = 2500
	minDepth = 100
	// frameMemory bounds the variables of nested calls, which live outside the heap.
	frameMemory = 64 << 20
	// traceMemory is what the last stack trace may take.
	traceMemory = 2 << 20
)

// Stop is the error of a machine that can run no more.
type Stop struct {
	Cause error
	// Stack is the trace of the code that was running, if that is known.
	Stack string
}

func (s *Stop) Error() string { return s.Cause.Error() }
func (s *Stop) Unwrap() error { return s.Cause }

// Machine is one JavaScript world. Trusted JavaScript, its prelude, stands between Go
// and the untrusted code, and only strings pass. A machine is used by one goroutine at
// a time, and every method but Run and Close must be called within Run.
type Machine struct {
	heap  heap
	meter meter
	ctx   context.Context // of the current Run
	// stopping is set while a last stack trace is taken, which may pass the limits a little.
	stopping *Stop

	tls              *libc.TLS
	runtime, context uintptr
	dispatch         js.TJSValue // the prelude's function
	errorClass       js.TJSValue
	loaded           bool // errorClass is set
	// callbacks keeps alive the closures whose addresses the engine holds.
	callbacks []any
}

// New returns a machine that holds nothing until [Machine.Load].
func New(limits Limits) *Machine {
	return &Machine{heap: heap{limit: limits.Memory}, meter: meter{limit: limits.CPU}}
}

// Close frees all that the machine holds, whatever state it is in.
func (m *Machine) Close() {
	m.heap.close()
	if m.tls != nil {
		m.tls.Close()
		m.tls = nil
	}
}

// Run calls work under the limits. If the machine stops, or ctx ends, work is
// abandoned and the machine is closed. The error is then a [*Stop].
func (m *Machine) Run(ctx context.Context, work func()) (err error) {
	runtime.LockOSThread() // the meter reads the thread's clock
	defer runtime.UnlockOSThread()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))

	m.ctx = ctx
	m.heap.arm()
	m.meter.start(func() { m.heap.freeze(ErrCPU) })
	unwatch := context.AfterFunc(ctx, func() { m.heap.freeze(ctx.Err()) })
	defer func() {
		unwatch()
		m.meter.stop()
		frozen := m.heap.disarm()
		thrown := recover()
		stop, stopped := thrown.(*Stop)
		switch {
		case stopped:
			err = stop
		case frozen != nil:
			err = &Stop{Cause: frozen}
		case thrown != nil:
			err = &Stop{Cause: fmt.Errorf("the JavaScript engine failed: %v", thrown)}
		}
		if err != nil {
			m.Close()
		}
	}()
	if m.meter.spent > m.meter.limit {
		m.Stop(ErrCPU)
	}
	work()
	return nil
}

// Stop ends the machine at once. No catch or finally block runs, and Stop does not return.
func (m *Machine) Stop(cause error) {
	stop := &Stop{Cause: cause}
	if m.stopping == nil && m.loaded {
		m.stopping = stop
		m.heap.limit = m.heap.used + traceMemory
		m.makeRoom()
		js.XJS_SetGCThreshold(m.tls, m.runtime, ^js.Size_t(0)) // an object may be half made
		trace := js.XJS_CallConstructor(m.tls, m.context, m.errorClass, 0, 0)
		stop.Stack = m.text(m.property(trace, "stack"))
	}
	panic(stop)
}

// check stops a machine that is too deep or out of time, and makes a busy one take turns.
func (m *Machine) check() {
	if m.stopping != nil {
		return
	}
	// Some built-in functions can call each other without the engine's check of depth.
	if m.tls.StackSlots() > 2*maxDepth {
		m.Stop(errors.New("stack overflow"))
	}
	if err := m.meter.check(m.ctx); err != nil {
		m.Stop(err)
	}
}

// Load makes the world. The prelude is a function that takes host and returns the
// function that [Machine.Call] calls. That one is also called with ("start", value) by
// [Machine.Start], and with ("rejected" or "handled", promise, reason) when a promise
// fails with no handler or gets one later.
func (m *Machine) Load(prelude string, seed uint64, host func(args []string) string) {
	m.tls = libc.NewTLS()
	allocatorSize := int(unsafe.Sizeof(js.TJSMallocFunctions{}))
	allocator := m.tls.Alloc(allocatorSize)
	defer m.tls.Free(allocatorSize)
	*at[js.TJSMallocFunctions](allocator) = js.TJSMallocFunctions{
		Fjs_malloc: m.callback(func(_ *libc.TLS, state uintptr, size js.Size_t) uintptr {
			return m.resize(state, 0, size)
		}),
		Fjs_realloc: m.callback(func(_ *libc.TLS, state, block uintptr, size js.Size_t) uintptr {
			return m.resize(state, block, size)
		}),
		Fjs_free:               m.callback(func(_ *libc.TLS, state, block uintptr) { m.resize(state, block, 0) }),
		Fjs_malloc_usable_size: m.callback(func(_ *libc.TLS, block uintptr) js.Size_t { return js.Size_t(sizeOf(block)) }),
	}
	m.runtime = js.XJS_NewRuntime2(m.tls, allocator, 0)
	js.XJS_SetMaxStackSize(m.tls, m.runtime, maxDepth)
	js.XJS_SetInterruptHandler(m.tls, m.runtime, m.callback(func(*libc.TLS, uintptr, uintptr) int32 {
		m.check()
		return 0
	}), 0)
	js.XJS_SetHostPromiseRejectionTracker(m.tls, m.runtime, m.callback(m.trackRejection), 0)

	m.context = js.XJS_NewContext(m.tls, m.runtime)
	at[js.TJSContext](m.context).Frandom_state = seed | 1 // zero would give only zeros
	m.errorClass = m.property(js.XJS_GetGlobalObject(m.tls, m.context), "Error")
	m.loaded = true

	bridge := m.callback(func(_ *libc.TLS, _ uintptr, _ js.TJSValue, count int32, values uintptr) js.TJSValue {
		args := make([]string, count)
		for i, value := range unsafe.Slice(at[js.TJSValue](values), count) {
			args[i] = m.text(value)
		}
		return m.string(host(args))
	})
	setup := m.must(js.XJS_EvalFunction(m.tls, m.context, m.must(m.compile("prelude", prelude))))
	m.dispatch = m.must(m.call(setup, js.XJS_NewCFunction2(m.tls, m.context, bridge, 0, 0, js.EJS_CFUNC_generic, 0)))
}

func (m *Machine) trackRejection(_ *libc.TLS, _ uintptr, promise, reason js.TJSValue, handled int32, _ uintptr) {
	news := "rejected"
	if handled != 0 {
		news = "handled"
	}
	m.free(m.must(m.call(m.dispatch, m.string(news), js.XDupValue(m.tls, m.context, promise), js.XDupValue(m.tls, m.context, reason))))
}

// Compiles reports whether source is valid JavaScript.
func (m *Machine) Compiles(source string) bool {
	m.check()
	m.free(m.compile(File, source))
	failed := js.XJS_HasException(m.tls, m.context) != 0
	m.free(js.XJS_GetException(m.tls, m.context))
	return !failed
}

// Start hands the value of the untrusted source to the prelude. Nothing can be compiled
// afterwards, by eval or otherwise. A syntax error stops the machine.
func (m *Machine) Start(source string) {
	before := m.frameBound()
	code := m.must(m.compile(File, source))
	// The engine counts calls and not their size, so large functions may nest less deep.
	depth := frameMemory / max(m.frameBound()-before, 1)
	js.XJS_SetMaxStackSize(m.tls, m.runtime, js.Size_t(min(max(depth, minDepth), maxDepth)))
	at[js.TJSContext](m.context).Feval_internal = 0

	value := m.must(js.XJS_EvalFunction(m.tls, m.context, code))
	m.free(m.must(m.call(m.dispatch, m.string("start"), value)))
}

// frameBound is no less than the frames of all compiled functions together. Each value
// in a frame takes a byte of code to push, or eight bytes to declare.
func (m *Machine) frameBound() int64 {
	size := int(unsafe.Sizeof(js.TJSMemoryUsage{}))
	address := m.tls.Alloc(size)
	defer m.tls.Free(size)
	js.XJS_ComputeMemoryUsage(m.tls, m.runtime, address)
	usage := at[js.TJSMemoryUsage](address)
	return (usage.Fjs_func_code_size + usage.Fjs_func_size/8) * int64(unsafe.Sizeof(m.dispatch))
}

// Call calls the prelude's function. If that throws, the machine stops.
func (m *Machine) Call(args ...string) {
	values := make([]js.TJSValue, len(args))
	for i, arg := range args {
		values[i] = m.string(arg)
	}
	m.free(m.must(m.call(m.dispatch, values...)))
}

// Drain runs the jobs of promises until there are none.
func (m *Machine) Drain() {
	for js.XJS_IsJobPending(m.tls, m.runtime) != 0 {
		if js.XJS_ExecutePendingJob(m.tls, m.runtime, 0) < 0 {
			m.stopAtException()
		}
	}
}

// resize is the engine's malloc, realloc and free. It never reports a failure, which
// code could catch.
func (m *Machine) resize(state, block uintptr, size js.Size_t) uintptr {
	wanted := int(min(size, js.Size_t(m.heap.limit)+1))
	if wanted > 0 && wanted <= sizeOf(block) && wanted > sizeOf(block)/2 {
		return block
	}
	if m.stopping != nil && m.heap.used+wanted > m.heap.limit {
		panic(m.stopping)
	}
	if m.stopping == nil && wanted > 0 {
		if err := m.heap.admit(m.ctx, wanted, m.meter.wait); err != nil {
			m.Stop(err)
		}
	}
	moved, err := m.heap.move(block, wanted)
	if err != nil {
		panic(&Stop{Cause: err})
	}
	// The engine collects garbage by this figure.
	at[js.TJSMallocState](state).Fmalloc_size = js.Size_t(m.heap.used)
	return moved
}

func (m *Machine) compile(name, source string) js.TJSValue {
	file := cString(name)
	defer libc.Xfree(m.tls, file)
	chars := cString(source)
	defer libc.Xfree(m.tls, chars)
	return js.XJS_Eval(m.tls, m.context, chars, js.Size_t(len(source)), file, js.MJS_EVAL_FLAG_COMPILE_ONLY)
}

// call calls a function, and frees the arguments.
func (m *Machine) call(function js.TJSValue, args ...js.TJSValue) js.TJSValue {
	size := len(args) * int(unsafe.Sizeof(function))
	address := m.tls.Alloc(size)
	defer m.tls.Free(size)
	copy(unsafe.Slice(at[js.TJSValue](address), len(args)), args)
	result := js.XJS_Call(m.tls, m.context, function, js.XNewInt32(m.tls, m.context, 0), int32(len(args)), address)
	for _, arg := range args {
		m.free(arg)
	}
	return result
}

// must passes on a result, or stops the machine if making it threw.
func (m *Machine) must(result js.TJSValue) js.TJSValue {
	if js.XJS_HasException(m.tls, m.context) != 0 {
		m.stopAtException()
	}
	return result
}

// makeRoom lets a machine that is about to stop make a few calls, however deep it is.
func (m *Machine) makeRoom() {
	js.XJS_SetMaxStackSize(m.tls, m.runtime, js.Size_t(m.tls.StackSlots()+minDepth))
}

func (m *Machine) stopAtException() {
	m.makeRoom()
	thrown := js.XJS_GetException(m.tls, m.context)
	panic(&Stop{Cause: errors.New(m.text(thrown)), Stack: m.text(m.property(thrown, "stack"))})
}

func (m *Machine) property(object js.TJSValue, name string) js.TJSValue {
	chars := cString(name)
	defer libc.Xfree(m.tls, chars)
	return js.XJS_GetPropertyStr(m.tls, m.context, object, chars)
}

func (m *Machine) free(value js.TJSValue) { js.XFreeValue(m.tls, m.context, value) }

func (m *Machine) string(text string) js.TJSValue {
	text = strings.ToValidUTF8(text, "\ufffd")
	if len(text) > m.heap.limit {
		m.Stop(ErrMemory)
	}
	chars := cString(text)
	defer libc.Xfree(m.tls, chars)
	return js.XJS_NewStringLen(m.tls, m.context, chars, js.Size_t(len(text)))
}

// text converts a value as String does. It is empty if that throws.
func (m *Machine) text(value js.TJSValue) string {
	size := int(unsafe.Sizeof(js.Size_t(0)))
	length := m.tls.Alloc(size)
	defer m.tls.Free(size)
	chars := js.XJS_ToCStringLen2(m.tls, m.context, length, value, 0)
	if chars == 0 {
		m.free(js.XJS_GetException(m.tls, m.context))
		return ""
	}
	text := string(unsafe.Slice(at[byte](chars), *at[js.Size_t](length)))
	js.XJS_FreeCString(m.tls, m.context, chars)
	return strings.ToValidUTF8(text, "\ufffd") // half of a surrogate pair is not UTF-8
}

// cString copies text to where the engine may read it. The caller frees it.
func cString(text string) uintptr {
	chars, err := libc.CString(text)
	if err != nil {
		panic(&Stop{Cause: ErrMemory})
	}
	return chars
}

// callback returns a function's address in the form that the translated C calls.
func (m *Machine) callback(function any) uintptr {
	m.callbacks = append(m.callbacks, function)
	return (*[2]uintptr)(unsafe.Pointer(&function))[1]
}

// at points into memory that Go does not manage.
func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }
